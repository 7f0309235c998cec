"""The English phrases with which a person agrees, or takes back what they have just said.

Each is a pattern without anchors, for lower-case text with or without apostrophes.
"""

ASSENT = (
    r"(?:y|ye[sapt]h?|yup|ok(?:ay)?|sure|(?:i )?agreed?|approved?|right|correct|exactly|perfect"
    r"|great|lgtm|sgtm|(?:that |this )?(?:sounds|works|makes)|looks (?:good|fine|right)|please do"
    r"|(?:let['’]?s )?(?:do (?:it|that|this|so)|go (?:ahead|for it)|proceed|ship it))"
)
RETRACTION = (
    r"(?:just kidding|jk|scratch that|never ?mind|nvm|(?:actually|wait)\W+no|no\W+wait"
    r"|(?:forget|ignore) that|i (?:changed my mind|take that back)|on second thoughts?)"
)
