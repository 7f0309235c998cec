"""Word lists and text normalisation that the extraction rules share."""

import re
from functools import lru_cache


def listed(words: str) -> frozenset[str]:
    return frozenset(words.split())


#: Verbs that ask for a piece of work.
WORK_VERBS = listed("""
    add adjust analyse analyze apply build bump change check clean commit continue convert copy
    create debug delete deploy draft drop explain extract figure find finish fix generate get give
    go hook implement improve install investigate list look make merge migrate move open port
    proceed pull push put read rebase redo refactor regenerate remove rename replace rerun restart
    restore retry revert review rewrite run send set show split start summarise summarize swap
    switch take tell test tidy translate try undo update upgrade wire write
""")
#: Verbs that say how work is to be done.
MANNER_VERBS = listed("""
    answer ask assume avoid be call cite confirm default document edit favor favour follow format
    import include indent keep label leave let lint log mark mention name pass pin prefer prefix
    raise reply respond return sign skip sort spell squash stick store tag talk throw treat use
    validate verify wait wrap
""")
VERBS = WORK_VERBS | MANNER_VERBS

#: After "always" or "never" these tell what happens: "always get a 404", "never seen it".
_EXPERIENCE = listed("""
    a again an and any appear at been before broke broken built came did done end ends enough fail
    false felt for forgot found gave get gone got had happen heard in is it kept knew left lost made
    meant mind no none null of off on one or ran receive said same saw see seem seen sent shown sure
    the this that thought to told took true undefined understood was went with work wrote written
    zero empty blank slow stuck red green visible down there wrong good nice fun happy glad
    dealt spoke took began became brought bought caught chose drew fell grew held met paid sat
    from for by as into too more less so very quite really actually even ever able
""")
#: What a screen does. "Always show the sidebar" asks for a feature.
SCREEN_VERBS = listed("""
    animate center centre close collapse disable display enable expand focus hide highlight load
    navigate open play redirect refresh reload render reset scroll select show sort
""")
SCREEN_PARTS = listed("""
    avatar badge banner bar button card chart checkbox cursor dialog dropdown enemy field footer
    form header icon image item label logo menu modal navbar page panel player popup row
    screen sidebar slider spinner tab tile toast toggle tooltip user video widget window
""")

#: What working habits are about, in the singular.
PRACTICES = listed("""
    abbreviation annotation answer api assertion branch camelcase change changelog ci class code
    codebase comment commit component config constant controller convention coverage credential
    currency dash database date datetime db dep dependency deploy deployment diff doc docstring
    documentation emoji endpoint english enum env error exception explanation export filename
    fixture function handler hint hook hotfix identifier import indentation interface kebab-case key
    library lint linter lockfile log logging logic main master method migration mock model module
    money name naming package pascalcase password pr preamble price prod production query quote
    readme release reply repo response route schema script secret seed semicolon service snake_case
    space spelling sql string style summary tab table ternary test timestamp todo token type unit
    util variable version
""")
#: Those of them that a running program handles too, so that a rule for one may be a feature.
PROGRAM_DATA = listed("""
    answer currency date error export key log logic message model name password price query quote
    reply response route space string summary tab table token type unit
""")
#: Tools and libraries: a choice between two of them outlives the task.
TOOLS = listed("""
    alembic angular apt aws axios azure bash biome black brew bun cargo celery clang cloudflare
    cmake conda cypress dayjs deno django docker drizzle emacs esbuild eslint express fastapi fd
    fetch firebase fish flake8 flask gcc gcp gh git gradle graphql grep grpc helm heroku httpx isort
    javascript jenkins jest jq kafka kubectl kubernetes linux lodash loguru mac macos maven mocha
    moment mongo mongodb mypy mysql neovim netlify nextjs nginx nix node nox npm npx nvim orm pandas
    pathlib pdm pip pipenv playwright pnpm podman poetry polars postgres postgresql powershell
    prettier prisma pydantic pylint pyright pytest python python3 rabbitmq react redis redux
    requests rest rg ripgrep ruff rust sass spaces sqlalchemy sqlite supabase svelte tabs tailwind
    terraform tox trpc typeorm typescript ubuntu unittest uv vercel vim vite vitest vscode vue
    webpack windows wsl yarn zod zsh zustand
""")

#: Words that pick out one thing at hand, rather than a kind of thing.
POINTERS = listed("the this that these those it its them they their both there here")

_RESPELT = {
    **dict.fromkeys(listed("allways alway alwyas alwasy alwys alawys awlays aways"), "always"),
    **dict.fromkeys(listed("nver nevr neva nevre enver"), "never"),
    **dict.fromkeys(listed("remeber rember remmeber remembr rememeber remenber"), "remember"),
    **dict.fromkeys(listed("perfer prefere preffer prefr"), "prefer"),
    **dict.fromkeys(listed("shoud shuold shoudl sould shld"), "should"),
    **dict.fromkeys(listed("pls plz pleas plase"), "please"),
    **dict.fromkeys(listed("bc cuz coz becuase becasue beacuse"), "because"),
    **dict.fromkeys(listed("foward forwards"), "forward"),
    **dict.fromkeys(listed("descided decied decieded"), "decided"),
    "u": "you",
    "ur": "your",
    "teh": "the",
    "dnt": "dont",
}
_WORD = re.compile(r"[\w@$#+/~-]+(?:\.[\w/-]+)*|(?<!\S)\.[\w./-]+|[,:;]")
_QUOTED = re.compile(
    r"`[^`\n]{1,300}`|\"[^\"\n]{1,600}\"|“[^“”\n]{1,600}”|(?<!\w)'\w[^'\n]{0,300}'(?!\w)"
)
_GAP = re.compile(r"\W")


def masked(text: str) -> str:
    """The same length of text, with each quotation fused into one word that no rule looks into."""
    return _QUOTED.sub(lambda match: f"`{_GAP.sub('_', match[0][1:-1])}`", text)


@lru_cache(maxsize=256)
def plain(text: str) -> str:
    """Lower case, without apostrophes or common slips, and with a space between any two words."""
    words = _WORD.findall(text.lower().replace("'", "").replace("’", ""))
    spelt = " ".join(_RESPELT.get(word, word) for word in words)
    return spelt.replace("do not ", "dont ").replace("we are ", "were ").replace("i am ", "im ")


def is_order(word: str) -> bool:
    """Whether a word after "always" or "never" can be a verb that gives an order."""
    if word in VERBS:
        return word != "get"
    if "_" in word:  # a command in backticks
        return word.partition("_")[0] in TOOLS
    if word in _EXPERIENCE or not word.replace("-", "").isalpha():
        return False
    if word.endswith(("ed", "ing")):
        return word in ("embed", "seed", "exceed", "feed", "bring", "ping")
    if word.endswith(("able", "ible")):
        return word in ("enable", "disable")
    if word.endswith("ly"):
        return word in ("rely", "supply", "comply", "manually", "directly", "silently", "blindly")
    return not is_plural(word)


def is_plural(word: str) -> bool:
    return len(word) > 2 and word.endswith("s") and not word.endswith(("ss", "us", "is"))


def is_among(word: str, nouns: frozenset[str]) -> bool:
    """Whether the word is one of the nouns, in the singular or the plural."""
    forms = (word, word.removesuffix("s"), word.removesuffix("es"), word.removesuffix("ies") + "y")
    return not nouns.isdisjoint(forms)


def mentions(words: str, nouns: frozenset[str]) -> bool:
    return any(is_among(word, nouns) for word in words.split())
