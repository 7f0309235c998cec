-- A store that can't be written is read as if this had run (see `Sqlite.read_as`), which holds only
-- while it adds tables, indexes, and columns at the end of a table.

ALTER TABLE proposal_rows ADD COLUMN confidence DOUBLE PRECISION;
ALTER TABLE proposal_rows ADD COLUMN rationale TEXT;
ALTER TABLE fact_rows ADD COLUMN rationale TEXT;

CREATE TABLE replica_rows (
    entity TEXT NOT NULL,
    layer INTEGER NOT NULL,
    version INTEGER NOT NULL,
    id TEXT NOT NULL,
    local TEXT NOT NULL,
    revisions TEXT NOT NULL,
    as_of INTEGER NOT NULL,
    PRIMARY KEY (entity, layer)
);
ALTER TABLE verdict_rows ADD COLUMN files TEXT;
ALTER TABLE evidence_rows ADD COLUMN files TEXT;
ALTER TABLE role_rows ADD COLUMN accepted_files TEXT;
