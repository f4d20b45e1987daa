"""Kinds of task: each has its data, prompt files, check, prediction and score."""

DOMAINS = {
    "arc": "hourglass.domains.arc:Arc",
    "verilog": "hourglass.domains.chip:Verilog",
    "refmodel": "hourglass.domains.chip:RefModel",
    "linguini": "hourglass.domains.linguini:Linguini",
    "pairs": "hourglass.domains.pairs:Pairs",
    "dfa": "hourglass.domains.dfa:Dfa",
}
"""Named here and imported on use, so that no run pays for another domain's libraries."""

SETUP: dict[str, str] = {
    "simulator": "hourglass.sandboxes.verilog:icarus",
    "chipbench": "hourglass.domains.chip.data:fetch_chipbench",
    "linguini": "hourglass.domains.linguini.data:fetch",
}
"""For `hourglass setup`: functions of no argument that fetch something, and return where it is."""
