/** One of the hub's messages, which put commands between backticks. */
export function Advice({ text }: { text: string }) {
  return text.split(/`([^`\n]+)`/).map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part));
}
