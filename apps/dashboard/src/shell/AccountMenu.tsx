import { atLeast, mayCreateSessions } from '@acphub/client';
import { Bell, BellOff, Bot, Keyboard, LogOut, Server, Settings2, SunMoon, Users } from 'lucide-react';
import { openDialog } from '../dialogs/current.ts';
import { useHub, useObservable } from '../hub/context.ts';
import { signOut } from '../hub/sign-in.ts';
import { Menu, MenuItem } from '../ui/Menu.tsx';
import { toggleNotifications } from './notifications.ts';
import { THEMES, theme, wantsNotifications } from './preferences.ts';

export function AccountMenu() {
  const { client, person } = useHub();
  const currentTheme = useObservable(theme);
  const notifying = useObservable(wantsNotifications);
  return (
    <Menu icon={Settings2} label="Settings">
      <p className="menu-title">
        <strong className="clip">{person.name}</strong>
        <span className="tag">{person.role}</span>
      </p>
      <fieldset className="menu-choice" aria-label="Theme">
        <SunMoon />
        {THEMES.map((name) => (
          <button key={name} type="button" aria-pressed={name === currentTheme} onClick={() => theme.set(name)}>
            {name}
          </button>
        ))}
      </fieldset>
      <MenuItem icon={notifying ? BellOff : Bell} onSelect={() => toggleNotifications(client)}>
        Turn notifications {notifying ? 'off' : 'on'}
      </MenuItem>
      {mayCreateSessions(person) && (
        <MenuItem icon={Bot} onSelect={() => openDialog('agents')}>
          Agents
        </MenuItem>
      )}
      {atLeast(person, 'owner') && (
        <MenuItem icon={Users} onSelect={() => openDialog('share')}>
          Share the hub
        </MenuItem>
      )}
      {atLeast(person, 'owner') && (
        <MenuItem icon={Server} onSelect={() => openDialog('machines')}>
          Machines
        </MenuItem>
      )}
      <MenuItem icon={Keyboard} onSelect={() => openDialog('keys')}>
        Keyboard shortcuts
      </MenuItem>
      <MenuItem icon={LogOut} onSelect={signOut}>
        Sign out
      </MenuItem>
    </Menu>
  );
}
