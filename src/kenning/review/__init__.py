"""Review what is kept: the inbox, the MEMORY policy, distilling, reflecting and tidying."""
