-- A store that can't be written is read as if this had run (see `Sqlite.read_as`), which holds only
-- while it adds tables, indexes, and columns at the end of a table.

ALTER TABLE proposal_rows ADD COLUMN confidence DOUBLE PRECISION;
ALTER TABLE proposal_rows ADD COLUMN rationale TEXT;
ALTER TABLE fact_rows ADD COLUMN rationale TEXT;
ALTER TABLE verdict_rows ADD COLUMN files TEXT;
ALTER TABLE evidence_rows ADD COLUMN files TEXT;
ALTER TABLE role_rows ADD COLUMN accepted_files TEXT;
