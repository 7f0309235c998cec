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

-- A text that an earlier edition of the parser described is parsed again.
ALTER TABLE text_facets ADD COLUMN edition INTEGER NOT NULL DEFAULT 0;
CREATE INDEX text_facets_by_edition ON text_facets (edition);
ALTER TABLE text_links ADD COLUMN ending TEXT NOT NULL DEFAULT '.md';
ALTER TABLE text_links ADD COLUMN standing TEXT NOT NULL DEFAULT 'plain';
ALTER TABLE text_links ADD COLUMN defined TEXT NOT NULL DEFAULT '';

CREATE TABLE file_edit_rows (
    entity TEXT NOT NULL,
    layer INTEGER NOT NULL,
    version INTEGER NOT NULL,
    id TEXT NOT NULL,
    path TEXT NOT NULL,
    tree INTEGER NOT NULL,
    number INTEGER NOT NULL,
    before TEXT NOT NULL,
    after TEXT NOT NULL,
    replacements TEXT NOT NULL,
    PRIMARY KEY (entity, layer)
);
