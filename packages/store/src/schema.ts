/** Each entry takes the database from the version that is its index to the next. Released entries never change. */
export const MIGRATIONS = [
  `
  CREATE TABLE meta (name TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT, WITHOUT ROWID;
  INSERT INTO meta VALUES ('journal_id', lower(hex(randomblob(8))));

  -- A row is a JSON array of consecutive events, the last of which has the sequence number last_seq.
  CREATE TABLE batches (
    session_id TEXT NOT NULL, last_seq INTEGER NOT NULL, events TEXT NOT NULL, UNIQUE (session_id, last_seq)
  ) STRICT;
  CREATE TABLE checkpoints (
    session_id TEXT NOT NULL, seq INTEGER NOT NULL, state TEXT NOT NULL, UNIQUE (session_id, seq)
  ) STRICT;
  CREATE TABLE attachments (
    session_id TEXT NOT NULL, name TEXT NOT NULL, value TEXT NOT NULL, UNIQUE (session_id, name)
  ) STRICT;

  CREATE TABLE sessions (
    id TEXT PRIMARY KEY, name TEXT NOT NULL, cwd TEXT NOT NULL, project TEXT, listed INTEGER NOT NULL, updated_at INTEGER NOT NULL,
    unsettled INTEGER NOT NULL DEFAULT 0, summary TEXT NOT NULL
  ) STRICT;
  CREATE INDEX sessions_by_time ON sessions (updated_at, id) WHERE listed;
  CREATE INDEX sessions_by_cwd ON sessions (cwd, updated_at, id) WHERE listed;
  CREATE INDEX sessions_by_project ON sessions (project) WHERE project IS NOT NULL;
  CREATE INDEX sessions_unsettled ON sessions (id) WHERE unsettled;

  CREATE TABLE invitations (
    id TEXT PRIMARY KEY, token_hash TEXT NOT NULL UNIQUE, session_id TEXT, invitation TEXT NOT NULL
  ) STRICT;
  CREATE TABLE notifications (session_id TEXT NOT NULL, key TEXT NOT NULL, UNIQUE (session_id, key)) STRICT;
  `,
];
