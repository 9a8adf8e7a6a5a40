"""Finds the kernels' innermost loops that keep values on the stack, by reading their machine code.

    python bench/spills.py [--target aarch64-unknown-linux-gnu] [--all]

It needs GNU objdump for the target. A loop is hot if it holds no other loop and no call, and does vector arithmetic.
The exit status is 1 if a hot loop for AVX-512, AVX2 or NEON reads or writes a fixed place on the stack.
"""

import argparse
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SETS = {"Avx512": "AVX-512", "Avx2": "AVX2", "Neon": "NEON"}


@dataclass(frozen=True)
class Syntax:
    objdump: str
    jump: str
    leaves: str
    arithmetic: str
    # An indexed address is an array that lives on the stack by design, so only fixed places count.
    stack: str


X86 = Syntax(
    "objdump",
    r"j\w+ +([0-9a-f]+) ",
    r"call|ret",
    r"v(f\w+|add|sub|mul|div|max|unpck\w|dpbf16)p[sd] .*%[yz]mm|vperm\w+ .*%[yz]mm",
    r"\(%rsp\)",
)
ARM = Syntax(
    "aarch64-linux-gnu-objdump",
    r"(?:b|b\.\w+|[ct]bn?z)\s.*?\b([0-9a-f]+) <",
    r"bl|ret",
    r"(fml[as]|fadd|fsub|fmul|fdiv|fmax|zip[12])\s+v\d+\.(4s|2d)",
    r"\[(sp|x29)[,\]]",
)


def functions(target: str | None, syntax: Syntax) -> Iterator[tuple[str, list[tuple[int, str]]]]:
    """Each function's name, with the address and text of its instructions."""
    # These names spell out each kernel's instruction set.
    build = ["cargo", "rustc", "--quiet", "--release", "--package", "foretide-nn", "--lib"]
    folder = Path(os.environ.get("CARGO_TARGET_DIR", "target")) / "spills"
    options = ["--target-dir", str(folder), *(["--target", target] if target else [])]
    subprocess.run([*build, *options, "--", "-Csymbol-mangling-version=v0"], cwd=ROOT, check=True)
    library = ROOT / folder / (target or "") / "release/libforetide_nn.rlib"
    command = [syntax.objdump, "--disassemble", "--demangle", "--no-show-raw-insn", str(library)]
    listing = subprocess.run(command, capture_output=True, text=True).stdout
    for name, body in re.findall(r"^[0-9a-f]+ <(.*)>:\n((?:.+\n)+)", listing, re.MULTILINE):
        yield name, [(int(at, 16), text) for at, text in re.findall(r"^ *([0-9a-f]+):\t(.*)", body, re.MULTILINE)]


def hot_loops(code: list[tuple[int, str]], syntax: Syntax) -> Iterator[list[str]]:
    jumps = [(int(jump[1], 16), at) for at, text in code if (jump := re.match(syntax.jump, text))]
    # Jumps back to one place close one loop, which the last of them ends.
    loops = {start: end for start, end in jumps if start < end}.items()
    for start, end in loops:
        body = [text for at, text in code if start <= at <= end]
        is_innermost = sum(start <= other_end <= end for _, other_end in loops) == 1
        is_closed = not any(re.match(syntax.leaves, text) for text in body)
        if is_innermost and is_closed and any(re.match(syntax.arithmetic, text) for text in body):
            yield body


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    options.add_argument("--target", help="a Rust target for Linux [default: this machine]")
    options.add_argument("--all", action="store_true", help="list the clean loops too")
    args = options.parse_args()
    host = subprocess.run(["rustc", "--print", "host-tuple"], capture_output=True, text=True, check=True).stdout
    syntax = ARM if (args.target or host).startswith("aarch64") else X86
    total = spilling = 0
    for name, code in functions(args.target, syntax):
        # NEON is always present, so its kernels are inlined into functions that do not name it.
        instruction_set = next((SETS[key] for key in SETS if key in name or key.lower() in name), None)
        instruction_set = "NEON" if syntax is ARM else instruction_set
        for body in hot_loops(code, syntax) if instruction_set else []:
            traffic = sum(bool(re.search(syntax.stack, text)) for text in body)
            total, spilling = total + 1, spilling + (traffic > 0)
            if traffic or args.all:
                kernel = re.sub(r"(\w+::)+(?=\w+::\w)", "", name[name.find("foretide_nn") :])
                print(f"{instruction_set}: {traffic} of {len(body)} instructions use the stack in {kernel[:110]}")
    print(f"{spilling} of {total} hot loops use the stack")
    sys.exit(spilling > 0 or total == 0)


if __name__ == "__main__":
    main()
