-- Sets CodeCompanion up as docs/editors.md says, and gives a test the few things that a person does in its chat.
for _, plugin in ipairs({ "codecompanion.nvim", "plenary.nvim" }) do
  vim.opt.runtimepath:append(vim.env.NVIM_PLUGINS .. "/" .. plugin)
end
assert(loadstring(vim.env.DOCUMENTED_SETUP))()

local chat

function Open()
  chat = require("codecompanion").chat()
  return vim.wait(30000, function()
    return chat.acp_connection and chat.acp_connection.session_id
  end) and chat.acp_connection.session_id
end

function Say(words)
  vim.api.nvim_buf_set_lines(chat.bufnr, -1, -1, false, { words })
  chat:submit()
end

function Resume()
  vim.ui.select = function(choices, _, choose)
    choose(choices[1], 1)
  end
  require("codecompanion.interactions.chat.slash_commands.builtin.resume").new({ Chat = chat, config = {} }):execute()
end

function Busy()
  return chat.current_request ~= nil
end

function Screen()
  return table.concat(vim.api.nvim_buf_get_lines(chat.bufnr, 0, -1, false), "\n")
end
