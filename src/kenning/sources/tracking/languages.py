"""Which grammar reads a file, going by its name."""

import os

_EXTENSIONS = {
    "bash": ".sh .bash",
    "c": ".c",
    "c_sharp": ".cs",
    "cpp": ".h .cc .cpp .cxx .hh .hpp .hxx",
    "go": ".go",
    "java": ".java",
    "javascript": ".js .jsx .mjs .cjs .json .jsonc",
    "php": ".php",
    "python": ".py .pyi",
    "ruby": ".rb .rake",
    "rust": ".rs",
    "tsx": ".tsx",
    "typescript": ".ts .mts .cts",
    "yaml": ".yaml .yml",
    "prose": ".md .markdown .mdx .rst .adoc",
}
_LANGUAGES = {ending: name for name, endings in _EXTENSIONS.items() for ending in endings.split()}
_RELATED = {"tsx": "javascript", "typescript": "javascript", "cpp": "c"}
#: Languages without a grammar here, whose blocks are made by braces and never by indentation.
_BRACED = ".kt .kts .swift .dart .groovy .gradle .m .mm .zig .css .scss .less .proto .tf .sol"


def has_braces(path: str) -> bool:
    return os.path.splitext(path)[1].lower() in _BRACED.split()


def language_of(path: str) -> str | None:
    return _LANGUAGES.get(os.path.splitext(path)[1].lower())


def family_of(path: str) -> str:
    """Name the kind of file among which a file's text may move."""
    extension = os.path.splitext(path)[1].lower()
    language = extension if extension == ".json" else _LANGUAGES.get(extension, extension)
    return _RELATED.get(language, language)
