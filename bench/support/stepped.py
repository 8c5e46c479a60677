"""Small programs that the step recorder and the page are timed on."""

import subprocess
from pathlib import Path

from . import CAIRN

STEPS = 200_000

# Each spends its time in `work`, two or more frames deep, and ends soon after 10 x STEPS.
PROGRAMS = {
    "recursive": "int work(int n) { return n < 2 ? n : work(n - 1) + work(n - 2); }",
    "loops": """int work(int n) {
        int cells[400];
        for (int i = 0; i < 400; i++) cells[i] = i * 7919 % 401;
        for (int i = 0; i < 400; i++)
          for (int j = 0; j + 1 < 400; j++)
            if (cells[j] > cells[j + 1]) {
              int t = cells[j]; cells[j] = cells[j + 1]; cells[j + 1] = t;
            }
        return cells[n];
    }""",
    "floating": """int work(int n) {
        double sum = 0;
        for (int i = 0; i < 200000; i++) sum += (i % 2 ? -4.0 : 4.0) / (2 * i + 1);
        return sum;
    }""",
}


def build(folder: Path, name: str) -> Path:
    program = folder / name
    subprocess.run(["cc", "-g", "-x", "c", "-", "-o", program], check=True, text=True,
                   input=f"{PROGRAMS[name]}\nint main(void) {{ return work(25) < 0; }}\n")
    return program


def recording(program: Path, steps: int) -> list[str]:
    return [CAIRN, "trace", "--max-steps", str(steps), "-o", f"{program}.cairn", str(program)]
