"""English word lists, synonyms and idioms for parsing statements."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


#: Turn a claim over, and begin a new one when they follow a finished thought.
NEGATORS = _words("not never no neither nor none nothing nobody")
#: Turn over the claim that they stand in, so that two of them cancel.
REFUSALS = _words("""
    avoid avoids avoiding skip skips skipping omit omits refrain forbid ban disallow hate hates
    dislike dislikes disable disables disabling exclude ditch ditched
""")
AUXILIARIES = _words("""
    am is are was were be been being do does did has have had can could may might must shall should
    will would
""")
#: Verbs whose object is something chosen.
CHOOSING = _words("""
    use uses used using prefer prefers preferred choose chose chosen pick picked favor favour favors
    favours adopt adopted want wants
""")
#: After "and", these begin a claim of their own.
OPENERS = NEGATORS | REFUSALS | CHOOSING | _words("always avoid do i we you please just")
#: What follows says where or how a claim holds.
PREPOSITIONS = _words("""
    in on at for to into onto from with via by under inside within across during per as through
    against about
""")
#: What follows has a negation of its own, which leaves the claim's alone.
SUBORDINATORS = _words("if unless except before after until without that which where")

#: Words that a rewording may add or drop.
FILLER = (
    AUXILIARIES
    | CHOOSING
    | PREPOSITIONS
    | _words("""
        a an the this these those that which where it its i me my we us our you your they them their
        there here of and or so then also too just please pls always ever every all any anything
        each everything everywhere anywhere now still again anymore really actually definitely
        absolutely strictly simply directly ok okay fine yes yeah yep hey oh well btw fyi note
        remember reminder important rule decision decided decide agreed need needs needed require
        requires required mandatory allow allows allowed permitted acceptable enable enables enabled
        include includes included run runs running ran keep keeps kept make makes making sure ensure
        let get gets got set write writes writing written add adds adding put go goes live lives
        located stored like likes love loves try instead rather currently project repo repository
        codebase code user thanks stuff thing things listen listens both either
    """)
)

#: Filler that means something right after "use", as in "never use any", or before a noun.
NAMES = _words("any let go make just get put set try this that like")
MODIFIERS = _words("user project repo repository")

#: Words that may go unsaid, but that differ when both statements have one of a kind.
SHADES = (
    {
        **dict.fromkeys(_words("run runs running ran"), "run"),
        **dict.fromkeys(_words("write writes writing written add adds adding"), "write"),
        **dict.fromkeys(_words("keep keeps kept"), "keep"),
    },
    {"my": "my", "our": "my", "your": "your", "their": "their"},
    {"and": "and", "or": "or"},
    {"get": "get", "set": "set", "put": "set"},
    {"for": "for", "against": "against"},
    {"is": "is", "are": "is", "was": "was", "were": "was"},
)
#: Whether an affirmed claim demands or only permits.
FORCES = {
    **dict.fromkeys(_words("must always need needs required requires mandatory"), "must"),
    **dict.fromkeys(_words("can may allow allows allowed permitted acceptable fine"), "may"),
}
#: Who is to act.
DOERS = {"i": "i", "me": "i", "you": "you"}

#: Spellings of one thing. The first stands for the rest.
SYNONYMS = """
    postgres postgresql pg | database db | javascript js | typescript ts | kubernetes k8s
    config configuration | directory folder dir | docs documentation | production prod
    dependency deps dep | delete remove | reply answer respond response | short brief concise terse
    long verbose lengthy | character char column | max maximum | min minimum | second sec s
    environment env | message msg | edit modify change touch alter | indent indentation
    lint linter | format formatter | deploy deployment | function func | variable var
    name named called | branch branches | emoji emojis | pr prs | api apis | id ids | url urls
"""

#: Answers to one question, under a word that goes without saying once one of them is named.
RIVALS = """
    indent: tabs spaces
    package: npm pnpm yarn bun
    package: pip uv poetry pipenv conda pdm
    database: postgres mysql mariadb sqlite mongodb dynamodb
    test: pytest unittest
    test: jest vitest mocha
    test: playwright cypress selenium
    test: tox nox
    lint: ruff flake8 pylint
    format: ruff black yapf autopep8
    lint: eslint biome oxlint
    format: prettier biome
    type: mypy pyright
    bundler: webpack vite rollup esbuild parcel
    build: maven gradle bazel
    framework: react vue svelte angular
    framework: django flask fastapi
    framework: express fastify koa
    language: javascript typescript
    language: english german french spanish portuguese italian dutch russian chinese japanese korean
    spelling: british american
    editor: vim neovim emacs vscode zed helix
    shell: bash zsh fish powershell
    cloud: aws gcp azure
    host: aws gcp azure vercel netlify heroku
    container: docker podman
    license: mit apache gpl bsd
    case: camelcase snakecase kebabcase pascalcase
    case: lowercase uppercase
    quote: single double
    path: absolute relative
    ending: lf crlf
    protocol: http https
    protocol: rest graphql grpc
    strategy: rebase merge squash
    branch: main master develop trunk
    theme: dark light
    length: short long
    setting: true false
    access: public private
    mode: sync async
    limit: max min
    limit: above below
    day: monday tuesday wednesday thursday friday saturday sunday
    schedule: hourly daily nightly weekly monthly
    unit: ms second minute hour day week month year
    unit: kb mb gb
"""

#: Those of the topics above whose answers are names.
PRODUCTS = "package database test lint format type bundler framework language cloud host container"

#: A thing has one of each of these, so a second value replaces the first.
ATTRIBUTES = """
    name branch port url host address email domain endpoint region zone timezone version manager
    framework runner editor shell language database directory path prefix owner lead maintainer
    license format lint provider bucket default server channel deadline backend
"""

QUALITIES = _words("""
    slow fast flaky broken old new big small large huge down up read only public private stable
    unstable safe unsafe secret sensitive internal external free empty full legacy strict
""")

NUMBERS = {
    word: str(value)
    for value, word in enumerate(
        """zero one two three four five six seven eight nine ten eleven twelve""".split()  # noqa: SIM905
    )
} | {"fifteen": "15", "hundred": "100", "thousand": "1000", "once": "1", "twice": "2"}
NUMBERS |= {
    word: str(10 * tens)
    for tens, word in enumerate(
        "twenty thirty forty fifty sixty seventy eighty ninety".split(),  # noqa: SIM905
        start=2,
    )
}

#: Idioms, and the plain words that they come to, in the order in which they are rewritten.
IDIOMS = (
    (r"\b(?:can'?t|cannot|won'?t|shan'?t)\b", "can not"),
    (r"\b(do|does|did|is|are|was|were|has|have|should|must|would|could|need)n'?t\b", r"\1 not"),
    (r"\b(it|that|there|name)'s\b", r"\1 is"),
    (r"'(?:s|re|ve|ll|d|m)\b|\blets\b", ""),
    (
        r"\b(?:no+|nope)(?:,| (?=(?:no|not|do|never|always|use|i|we|you|it|just|please|stop)\b))",
        ",",
    ),
    (r"\b(?:never|not) not\b|,? under any circumstances?\b,?", ""),
    (r"\bnot (?:think|believe)\b", "not"),
    (r"(?<=\d) ?mins?\b", " minutes"),
    (r"\bcall me\b", "name is"),
    (r"\b(we|i|you|they) (?:used(?: to)?|(?:was|were) using)\b", r"\1 formerly use"),
    (r"\b(?:can|must|should|has to|have to|needs? to) go$|^let (?=.* go$)", "avoid "),
    (r"\b(this|that) one\b", r"\1_one"),
    (r"\bjust (?=th(?:is|at|ese|ose)\b)", "only "),
    (
        r"\b(is|are|be|was|were|been)( not| never| now| strictly)? (?:forbidden|prohibited|banned"
        r"|disallowed|discouraged|deprecated|disabled|avoided|skipped|excluded|omitted"
        r"|ruled out|rejected(?= for| as|$))\b",
        r"\1\2 avoid",
    ),
    (r"\b(?:do not|never) (?:ever )?(?:forget|fail|neglect|hesitate)(?: to| that)?\b", ""),
    (r"\b(?:under no circumstances?|by no means|at no point)\b", "never"),
    (
        r"\b(?:no matter what|no exceptions?|without exception|from now on|going forward|at all"
        r"(?: times)?|in (?:the )?future|as a rule|(?:keep|bear) in mind|these days|any more"
        r"|(?:every|each) time$|not only|as well)\b",
        "",
    ),
    (r"\bno longer(?! than)\b", "not"),
    (r"\b(?:stop|stopped|quit) (?=\w+ing\b)|\b(?:stay|keep|moved?) away from ", "avoid "),
    (r"\b(?:decided against|ruled out) ", "avoid "),
    (r"\b(?:moved|migrated) off(?: of)? ", "avoid "),
    (r"\b(?:get|got) rid of\b|\b(?:turn|turned|switch|switched) off\b|\bis off\b", "avoid"),
    (r"\b(?:we|i|have) (?:dropped|removed|retired|abandoned|banned|disabled)\b", "we avoid"),
    (r"\b(?:turn|turned|keep|leave)((?: \S+){1,3}) off\b", r"avoid\1"),
    (r"\bturn(?:ed)? on\b", "enable"),
    (
        r"\b(?:(?:do|does) not (?:need|have) to|no need (?:to|for)|need not|not always"
        r"|not (?:required|needed|necessary|mandatory)|sometimes|unnecessary)\b",
        "optional",
    ),
    (r"\b(?:go|goes|going|went|stick|sticking) (?:with|to(?= \S+$))\b|\bsettled on\b", "use"),
    (r"\bonly use\b|\buse only\b", "use"),
    (r"\b(use \S+) (?:only|exclusively)$", r"\1"),
    (r"\b(?:whenever|when|while|every time|each time|as long as|provided that|in case)\b", "if"),
    (r"\b(?:apart from|other than|but not(?= (?:in|on|for|if)\b))", "except"),
    (r"\bprior to\b", "before"),
    (r"\b(?:(?:no|not) (?:more|longer) than|at most|up to|under(?= \d))|<=", "max "),
    (r"\b(?:(?:no|not) (?:less|fewer) than|at least)\b|>=", "min "),
    (r"\b(?:not|never) exceed\b", "max"),
    (r"\b(?:(?:more|longer|larger|bigger) than|over(?= \d))|>(?= ?\d)", "above "),
    (r"\b(?:less|fewer|shorter|smaller) than\b|<(?= ?\d)", "below "),
    (r"\b(camel|snake|kebab|pascal|lower|upper)[ _-]case\b", r"\1case"),
    (r"\bpull requests?\b", "pr"),
    (r"\b(package|dependency) manage(?:r|ment)\b", "package"),
    (r"\btest (?:suite|runner|framework)\b", "test"),
    (r"\b(?:not|never) ([^,;]+?) without ([^,;]+)", r"\2 before \1"),
)

_SWITCH = r"\b(?:switch|mov|migrat|chang|upgrad|bump|renam)(?:e|ed|ing)?\b(?: over)?"
_PART = r"([^,;]+?)"
_END = r"(?= (?:for|in|on|as|if) |[,;]|$)"
#: Ways to choose one thing over another. `instead` comes to stand before the loser.
CONTRASTS = (
    (rf"^(?:instead of|rather than) {_PART},? (use .+)", r"\2 instead \1"),
    (r",? \b(?:instead of|rather than|in place of|as opposed to|and not|but not)\b", " instead"),
    (rf"{_SWITCH}([^,;]*?) from {_PART} to {_PART}{_END}", r"\1 use \3 instead \2"),
    (rf"{_SWITCH}([^,;]*?) to {_PART} from {_PART}{_END}", r"\1 use \2 instead \3"),
    (r"\b(?:switch|switched|moved|migrated|changed|upgraded)(?: over)? to\b", "use"),
    (r"\b(?:go|going|went|(?:switch|mov|chang)(?:e|ed|ing)?) back to(?: using)?\b", "use"),
    (r"\b(?:switched|moved|migrated|changed|upgraded|bumped)((?: \S+){1,3}) to\b", r"\1 is"),
    (rf"\b(?:replaced?|swap(?:ped)?) {_PART} (?:with|by|for) {_PART}{_END}", r"use \2 instead \1"),
    (rf"^{_PART} (?:was|is|has been) replaced (?:with|by) {_PART}{_END}", r"use \2 instead \1"),
    (rf"^{_PART} replace[sd] {_PART}{_END}", r"use \1 instead \2"),
    (r"\b((?:prefer|cho|pick|favo|use)\w* [^,;]*?)\bover\b", r"\1 instead"),
    (r"\b(prefers? (?!to )(?:\S+ ){1,2})to(?=(?: \S+){1,2}$)", r"\1 instead"),
    (r"\b(?:is|are) better than\b", "instead"),
)
