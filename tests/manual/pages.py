"""The README and docs/, as blocks and prose. docs/contributing.md lists the comments on blocks.

Whatever looks like code but would not be run is refused, so a block cannot go unchecked by a slip.
"""

import re
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LANGUAGES = ("sh", "console", "python", "c", "cpp", "cmake", "toml", "diff", "text")

COMMENT = re.compile(r"^<!-- (.*?)\s*-->\n", re.MULTILINE | re.DOTALL)
BLOCK = re.compile(
    r"^(?P<comments>(?:<!-- (?:(?!-->).)*-->\n)*)```(?P<language>\w*)\n(?P<code>.*?)^```$",
    re.MULTILINE | re.DOTALL,
)
STRAY_CODE = re.compile(r"```|~~~|<!--|<pre|\n\n(?: {4}|\t)")
COMMAND = re.compile(
    r"^(\w+=\S+ +)*(\$ |\./|(qflint|cmake|pip|python3?|cc) [\w.-]|(tools|bench|build)/\S+( \S|$))",
    re.MULTILINE,
)
TRAINING = re.compile(r"(qflint|tools/run) train |qflint(\.|::)train\(")


class PageError(Exception):
    pass


@dataclass
class Block:
    place: str
    language: str
    code: str
    given: list[tuple[str, str]] = field(default_factory=list)  # Languages, and set-up in them.
    file: str = ""  # Where it is saved, in place of being run.
    heavy: bool = False
    short: bool = False  # The page has shortened it.
    left_out: str = ""
    goals: list[str] = field(default_factory=list)  # With any, it runs in full.
    slow: bool = False  # It trains for too long to be held to a goal here.

    @property
    def trains(self):
        """A refused command is shown with the program's name before its message."""
        refused = self.language == "console" and "\nqflint: " in self.code
        return bool(TRAINING.search(self.code)) and not refused

    def require(self, condition, message):
        if not condition:
            raise PageError(f"{self.place}: {message}")

    def obey(self, comment):
        if given := re.fullmatch(r"given (\w+)[:\n] ?(.*)", comment, re.DOTALL):
            self.given.append((given[1], given[2] + "\n"))
        elif short := re.fullmatch(r"short: (.+) => ?(.*)", comment):
            self.require(short[1] in self.code, f"there is no '{short[1]}' to shorten")
            self.code, self.short = self.code.replace(short[1], short[2]), True
        elif left := re.fullmatch(r"not run: ((?:`[^`]+`,? )*)\w.*", comment):
            self.leave_out(tuple(re.findall(r"`([^`]+)`", left[1])))
        elif goal := re.fullmatch(r"goal: (exit code 0|\S+ \w+ >= -?[\d.]+(?: --.*)?)", comment):
            self.goals.append(goal[1])
        elif re.fullmatch(r"slow: \S.*", comment):
            self.slow = True
        elif file := re.fullmatch(r"file: (\S+)", comment):
            self.file = file[1]
        else:
            self.require(comment == "heavy", f"the comment '{comment}' means nothing")
            self.heavy = True

    def leave_out(self, starts):
        """The lines that start so, or else all."""
        lines = self.code.replace("\\\n", " ").splitlines(keepends=True)
        for start in starts:
            self.require(any(line.startswith(start) for line in lines), f"no line starts '{start}'")
        self.left_out += "".join(line for line in lines if line.startswith(starts or ""))
        self.code = "".join(line for line in lines if not line.startswith(starts or ""))


@dataclass
class Page:
    path: Path
    text: str

    @property
    def prose(self):
        return BLOCK.sub("", self.text)

    @property
    def anchors(self):
        """As GitHub makes them."""
        headings = re.findall(r"^#+ (.*)", self.prose, re.MULTILINE)
        return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}

    @property
    def blocks(self):
        if stray := STRAY_CODE.search(re.sub(r"(?<!`)`[^`\n]+`", "CODE", self.prose)):
            raise PageError(
                f"{self.path.name}: {stray[0]!r} is outside any block. A block is fenced with ``` "
                "at the start of a line, and its comments come straight before it"
            )
        return [self._block(found) for found in BLOCK.finditer(self.text)]

    def _block(self, found):
        line = self.text.count("\n", 0, found.start("language")) + 1
        block = Block(f"{self.path.name}:{line}", found["language"], found["code"])
        block.require(block.language in LANGUAGES, f"label the block as one of {LANGUAGES}")
        block.require(
            block.language != "text" or not COMMAND.search(block.code),
            "this looks like a command, so label it sh or console",
        )
        for comment in COMMENT.findall(found["comments"]):
            block.obey(comment)
        return block


PAGES = {
    path: Page(path, path.read_text())
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}
