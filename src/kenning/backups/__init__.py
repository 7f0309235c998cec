"""Back stores up: the archive format, the backup folder and the daily schedule."""
