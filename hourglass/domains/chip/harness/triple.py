"""A problem's three files."""

import re

from hourglass.state import Value

_COMMENT_OR_STRING = re.compile(r'//.*|/\*[\s\S]*?(?:\*/|\Z)|"(?:\\.|[^"\\\n])*"')
_MODULE = re.compile(r"^[ \t]*module\s+(\w+)\s*[#(;](?:(?!\bmodule\b)[\s\S])*?\bendmodule\b", re.MULTILINE)
_MACRO = re.compile(r"^[ \t]*`define[ \t]+(\w+)(?:\\\n|.)*", re.MULTILINE)


class Triple(Value):
    name: str
    spec: str
    reference: str
    """Defines `RefModule`."""
    testbench: str
    """Defines `tb`, which instantiates `RefModule` and `TopModule`."""

    @property
    def miswired(self) -> bool:
        """Whether the testbench connects ports that the reference lacks, as one of VerilogEval's does."""
        instance = re.search(r"\bRefModule\s+\w+\s*\(([^;]*);", without_comments(self.testbench))
        connected = re.findall(r"[(,]\s*\.(\w+)", f"({instance[1]}" if instance else "")
        return "endmodule" in self.reference and not set(connected) <= set(re.findall(r"\w+", self.reference))

    def whole_reference(self) -> str:
        """The reference with the macros and helper modules that it borrows from the spec and the testbench."""
        helpers = borrowed_modules(self.reference, self.spec, self.testbench)
        macros = self.macros() if re.search("`(?!timescale)", self.reference + helpers) else ""
        return f'{macros}\n`line 1 "{self.name}_ref.sv" 0\n{self.reference}\n{helpers}'

    def macros(self) -> str:
        texts = (without_comments(self.spec), without_comments(self.testbench))
        return "".join({macro[1]: f"{macro[0]}\n" for text in texts for macro in _MACRO.finditer(text)}.values())

    def solution(self) -> str:
        """The reference, as a candidate."""
        return re.sub(r"\bRefModule\b", "TopModule", self.whole_reference())


def without_comments(source: str) -> str:
    return _COMMENT_OR_STRING.sub(lambda found: found[0] if found[0][0] == '"' else " ", source)


def borrowed_modules(source: str, *lenders: str) -> str:
    """The modules of `lenders` that `source` needs, directly or not, and does not define."""
    offered = {module[1]: module[0] for text in lenders for module in _MODULE.finditer(without_comments(text))}
    code, borrowed = without_comments(source) + "\n", ""
    while needed := [
        name
        for name in offered.keys() - {"TopModule", *re.findall(r"\bmodule\s+(\w+)", code + borrowed)}
        if re.search(rf"\b{name}\s*(#|\s\w+\s*[(\[])", code + borrowed)
    ]:
        borrowed += "".join(f"{offered[name]}\n" for name in sorted(needed))
    return borrowed
