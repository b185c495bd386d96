import { expect, test } from 'vitest';
import { parsePs } from './process-list.ts';

test("macOS's process listing gives parents, groups, identities and lineages, and no zombies", () => {
  const listing = [
    '    1     0     1 Ss   Sat Jan  2 08:00:01 2027     /sbin/launchd',
    '  812     1   812 S    Sat Jan  2 09:15:42 2027     /bin/zsh -c -l make TMUX=/tmp/t,77,0 ACPHUB_LINEAGE=hub-1/abc TERM=xterm',
    '  813   812   812 Z    Sat Jan  2 09:15:43 2027     <defunct>',
  ];
  expect(parsePs(listing.join('\n'))).toEqual([
    { pid: 1, parent: 0, session: 1, identity: '1 Sat Jan  2 08:00:01 2027', runsScript: false },
    {
      pid: 812,
      parent: 1,
      session: 812,
      identity: '812 Sat Jan  2 09:15:42 2027',
      lineage: 'hub-1/abc',
      runsScript: true,
      tmuxServer: 77,
    },
  ]);
});
