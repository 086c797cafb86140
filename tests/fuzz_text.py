"""Fuzz the text reader, from which only a result or a clear error may come.

pip install atheris
python tests/fuzz_text.py CORPUS_FOLDER -max_total_time=600
"""

import io
import sys
import traceback
import warnings
from pathlib import Path

import atheris

import blockband.inputs.selection
import blockband.kernels.text  # Numba cannot compile instrumented code

with atheris.instrument_imports(include=["blockband.readers"]):
    from blockband.readers import pieces, text  # noqa: F401

from test_text_files import SAVED
from test_text_lines import ADVICE, LEFT_OUT

import blockband as bb

OPTIONS = [
    {},
    {"by": "g"},
    {"controls": "g"},
    {"weights": "g", "nan_policy": "raise"},
    {"x": 0, "y": 1},
    {"x": 1, "y": 0, "header": False},
    {"bad_lines": "skip"},
    {"bad_lines": "fit", "by": "g"},
    {"quotes": False, "sep": " "},
    {"row_names": True, "keep": ["comment", "units", "header", "total", "footer"]},
    {"date_format": "%H:%M:%S.%f", "na_values": ["-9", "?"]},
    {"encoding": "cp1252", "decimal": ",", "dayfirst": True},
]
SIZES = [(pieces._FIRST_PIECE, pieces._PIECE, pieces._TAIL), (8, 16, 8)]
SEEDS = [
    *SAVED.values(),
    *(lines.replace("/", "\n") for lines in [*LEFT_OUT, *(case[0] for case in ADVICE)]),
    '{"x": "3 Apr 2020 1:05 pm", "y": 1, "g": "a"}\n{"x": "20240101T120000", "y": 2.5}\n',
]


def check(given):
    choice, content = sum(given[:1]), given[1:]
    pieces._FIRST_PIECE, pieces._PIECE, pieces._TAIL = SIZES[choice // 128]
    options = {"x": "x", "y": "y", "threads": 1} | OPTIONS[choice % len(OPTIONS)]
    try:
        bb.summarize_file(io.BytesIO(content), blocks=1, on_warning=str, **options)
    except (ValueError, TypeError) as error:
        # A clear error is one that blockband words itself.
        last = traceback.extract_tb(error.__traceback__)[-1]
        if "blockband" not in Path(last.filename).parts or not last.line.startswith("raise"):
            raise


if __name__ == "__main__":
    corpus = Path(sys.argv[1])
    corpus.mkdir(exist_ok=True)
    for number, seed in enumerate(SEEDS):
        (corpus / f"seed-{number}").write_bytes(bytes([number % 2]) + seed.encode())
    warnings.simplefilter("error")
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
