#!/usr/bin/env python3
"""Compares yoke-llama with llama.cpp on SmolLM2-135M-Instruct. CI does not run it.

It needs llama.cpp's programs on PATH, and `pip install gguf huggingface_hub safetensors`. The model
is downloaded into FOLDER and converted there. YOKE_* variables reach yoke-llama. For the speeds,
llama-bench must be one that was compiled for this processor.
"""

import argparse
import json
import os
import random
import re
import statistics
import subprocess
import sys
from pathlib import Path

import numpy as np
from convert import convert
from huggingface_hub import snapshot_download

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
STEPS = 32
SPEED_STEPS = 128
SPEED_PROMPT = 512
SPEED_RUNS = 5

# The most that any logit may differ by. The logits span about 40. Both programs round the inputs of
# quantised matrices to bytes, each in its own way.
# The K mixtures have Q5_0 and Q5_1 too, for rows that are no multiple of 256.
QUANTISED = ["Q8_0", "Q4_0", "Q4_1", "Q4_K_M", "Q5_K_M"]
TOLERANCES = {"F16": 0.1, "BF16": 0.5} | dict.fromkeys(QUANTISED, 2.0)

TEXTS = [
    "Hello, world! It's 2024, and I'LL say they've won't 'S.",
    "Où est le café? Ça coûte 12,50 €. Straße, naïve, Việt, e\u0301, ñandú, Ελληνικά, русский",
    "我想在apple工作1314151天。こんにちは、世界\uff01 안녕하세요 กขค مرحبا",
    "🚀 (normal) 😶‍🌫️ 👨‍👩‍👧 ✅ 🦙🦙 🇩🇪",
    "3 33 333 3333 3.14159 1,000,000 x2  7\n\n8 ½ ² ٣٤ Ⅷ",
    "  two\tspaces   \n\n\r\n  end \u00a0\u3000\u180e x  ",
    "int main(void) {\n    return a[i] << 2; // ok?!\n}\n",
    "<|im_start|>user\nHi <|im_end|>\n<|im_sta <|im_start|><|im_start|>",
]
PROMPTS = [
    "The capital of France is",
    "Here is a poem about 3 cafés in 東京 🙂:\n",
    # Longer than a batch.
    "".join(f"Day {day}: the ship sailed {day * 7} miles north.\n" for day in range(1, 13)) + "Day",
]


def run(*words: object) -> bytes:
    command = [str(word) for word in words]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    if done.returncode:
        sys.exit(f"{command[0]} failed:\n{done.stderr.decode(errors='replace')[-2000:]}")
    return done.stdout


def report(holds: bool, text: str) -> bool:
    print("ok  " if holds else "FAIL", text, flush=True)
    return holds


def prepare(folder: Path) -> None:
    if list(folder.glob("parts-*.gguf")):
        return
    source = folder / "source"
    snapshot_download(MODEL, local_dir=source, allow_patterns=["*.json", "model.safetensors"])
    convert(source, folder / "F16.gguf", "smollm")
    # Llama 3's rules over the same vocabulary.
    convert(source, folder / "llama-bpe.gguf", "llama-bpe")
    for kind in "BF16", *QUANTISED:
        run("llama-quantize", folder / "F16.gguf", folder / f"{kind}.gguf", kind)
    run("llama-gguf-split", "--split-max-tensors", 100, folder / "Q4_K_M.gguf", folder / "parts")


def compare_tokens(program: Path, model: Path) -> bool:
    chance = random.Random(1)
    scraps = [text[i : i + size] for text in TEXTS for size in (1, 4) for i in range(len(text))]
    texts = TEXTS + ["".join(chance.choices(scraps, k=1000)) for _ in range(4)]
    count = wrong = 0
    for text in texts:
        ours = run(program, "-m", model, "-p", text, "-n", 0, "--print", "tokens").split()
        theirs = json.loads(run("llama-tokenize", "-m", model, "-p", text, "--ids", "--no-escape"))
        count += len(theirs)
        wrong += [int(token) for token in ours] != theirs
    return report(not wrong, f"{model.name}: {wrong} of {len(texts)} texts differ ({count} tokens)")


def logit_error(program: Path, model: Path, prompt: str, steps: int) -> float:
    """The largest difference in the logits after up to `steps` greedy tokens."""

    def ours(text: str, count: int, output: str) -> bytes:
        return run(program, "-m", model, "-p", text, "-n", count, "--print", output)

    text = prompt
    if steps:
        text += ours(prompt, steps, "text")[:-1].decode(errors="replace")
        # llama.cpp is given the text, which may split into other tokens than those that made it.
        if ours(text, 0, "tokens").split() != ours(prompt, steps, "tokens").split():
            return logit_error(program, model, prompt, steps // 2)
    logits = ours(prompt, steps + 1, "logits").splitlines()
    run("llama-debug", "-m", model, "-p", text, "--no-escape", "--save-logits",
        "--logits-output-dir", model.parent)  # fmt: skip
    theirs = np.fromfile(model.parent / f"llamacpp-{model.stem}.bin", np.float32)
    return float(np.abs(np.array(logits[-1].split(), np.float32) - theirs).max())


def compare_logits(program: Path, model: Path) -> bool:
    error = max(logit_error(program, model, text, n) for text in PROMPTS for n in (0, STEPS))
    return report(error <= TOLERANCES[model.stem], f"{model.name}: logits differ by {error:.4f}")


def compare_text(program: Path, model: Path, prompt: str) -> bool:
    common = ["-m", model, "-p", prompt, "-n", STEPS]
    ours = run(program, *common)
    theirs = run("llama-completion", *common, "--temp", 0, "-no-cnv", "--no-escape",
                 "--no-display-prompt")  # fmt: skip
    same = ours.rstrip(b"\n") == theirs.rstrip(b"\n").removesuffix(b" [end of text]")
    return report(same, f"{model.name}: {ours!r}" + ("" if same else f" against {theirs!r}"))


def compare_parts(program: Path, folder: Path) -> bool:
    parts = sorted(folder.glob("parts-*.gguf"))
    whole, joined = (
        run(program, "-m", model, "-p", PROMPTS[0], "-n", 4, "--print", "logits")
        for model in (folder / "Q4_K_M.gguf", parts[0])
    )
    return report(whole == joined, f"Q4_K_M in {len(parts)} parts: the logits of the whole")


def our_speeds(program: Path, model: Path) -> tuple[float, float]:
    """The time of a prompt of two tokens is that of starting, which llama-bench leaves out too."""

    def summary(length: int, tokens: int) -> str:
        command = [str(program), "-m", str(model), "-n", str(tokens), "-p"]
        prompt = " the" * length if length else "1, 2, 3,"
        return subprocess.run([*command, prompt], capture_output=True, check=True).stderr.decode()

    long, short = (
        float(re.findall(rf"{length} prompt tokens in (\S+) s", summary(length, 1))[0])
        for length in (SPEED_PROMPT, 2)
    )
    decoding = re.findall(rf" {SPEED_STEPS} decoded at (.*)/s", summary(0, SPEED_STEPS + 1))[0]
    return (SPEED_PROMPT - 2) / (long - short), float(decoding)


def their_speeds(model: Path) -> tuple[float, float]:
    rows = run("llama-bench", "-m", model, "-p", SPEED_PROMPT, "-n", SPEED_STEPS, "-r", 1,
               "-t", len(os.sched_getaffinity(0)), "-o", "json")  # fmt: skip
    prompt, decoding = (row["avg_ts"] for row in json.loads(rows))
    return prompt, decoding


def compare_speed(program: Path, model: Path) -> bool:
    our_speeds(program, model)  # Builds the kernels.
    runs = [(*our_speeds(program, model), *their_speeds(model)) for _ in range(SPEED_RUNS)]
    prompt, decoding, their_prompt, their_decoding = map(statistics.median, zip(*runs, strict=True))
    return report(
        prompt >= their_prompt and decoding >= their_decoding,
        f"{model.name}: a prompt at {prompt:.0f} tokens/s against {their_prompt:.0f}, "
        f"decoding at {decoding:.1f} against {their_decoding:.1f}",
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="yoke-llama")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", choices=["tokens", "F16", "quantised", "speed"])
    options = parser.parse_args()
    program, folder = options.program.resolve(), options.folder
    prepare(folder)
    models = [folder / f"{kind}.gguf" for kind in TOLERANCES]
    results = []
    if options.only in (None, "tokens"):
        results += [
            compare_tokens(program, each) for each in (models[0], folder / "llama-bpe.gguf")
        ]
    if options.only in (None, "F16"):
        results += [compare_logits(program, models[0])]
        results += [compare_text(program, models[0], prompt) for prompt in PROMPTS]
    if options.only in (None, "quantised"):
        results += [compare_logits(program, model) for model in models[1:]]
        results += [compare_parts(program, folder)]
    if options.only in (None, "speed"):
        results += [compare_speed(program, model) for model in models]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
