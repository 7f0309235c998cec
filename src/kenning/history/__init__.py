"""The past of a store: the log, undo, versions, checkpoints and changesets."""
