"""Each kernel's share of one core's measured peak, on every instruction set that this processor has.

    cargo build --release --examples && python bench/products.py

The peak counts a multiply-add as two operations. So a kernel made of additions, divisions or comparisons cannot come
near it, and its figure is for comparing instruction sets.
"""

from harness import AVX2_ONLY, header, kernel_speeds, parser, row


def main() -> None:
    parser(__doc__).parse_args()
    # A processor without AVX-512 gives the same set twice.
    runs = {next(iter(speeds)): speeds for speeds in (kernel_speeds({}), kernel_speeds(AVX2_ONLY))}
    header("Kernel", *(f"{name}, of {speeds[name]:.0f} GFLOP/s" for name, speeds in runs.items()))
    for kernel in list(next(iter(runs.values())))[1:]:
        row(kernel, *(f"{speeds[kernel] / speeds[name]:.0%}" for name, speeds in runs.items()))


if __name__ == "__main__":
    main()
