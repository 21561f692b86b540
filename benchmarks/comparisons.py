"""The side-by-side measurements. Each function yields the rows of one table."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks import networks
from benchmarks.worker import caches_in, measure

Table = Iterator[dict[str, str]]
EQUAL_LOSS = 1.001  # within 0.1%
LINEAR = {
    "LR": ("ours.from_table", [{}, {"learning_rate": 0.3, "l2": 0.7}, {"l2": 100.0}]),
    "FTRL": ("ours.from_table", [{}, {"learning_rate": 0.5, "l2": 0.7}, {"l2": 100.0}]),
    "scikit-learn L-BFGS": (
        "ours.scikit_learn",
        [{"solver": "lbfgs", "alpha": alpha} for alpha in (300, 20, 1)],
    ),
    "scikit-learn SGD": ("ours.scikit_learn", [{"alpha": a} for a in (3e-3, 3e-4, 3e-5)]),
    "Vowpal Wabbit": ("peers.vw_linear", ["-l 0.05", "-l 0.5", "--ftrl --ftrl_alpha 0.1"]),
}


@dataclass(frozen=True)
class Bench:
    """Where the prepared logs and the peers' Python are."""

    folder: Path
    logs: tuple[str, ...]
    peers: str

    def run(self, task: str, log: str, **arguments: Any) -> dict[str, Any]:
        python = {"python": self.peers} if "peers." in task else {}
        return measure(task, **python, folder=self.folder / log, **arguments)  # type: ignore[arg-type]


def verdict(ratio: float, target: float, also: bool = True) -> str:
    return f"{ratio:.1f}×" + ("" if ratio >= target and also else " (missed)")


def linear(bench: Bench) -> Table:
    chosen: dict[str, Any] = {}
    for log in bench.logs:
        best = {}
        for name, (task, settings) in LINEAR.items():
            model = {"model": name} if task == "ours.from_table" else {}
            trials = [
                bench.run(task, log, setting=setting, **model) | {"setting": setting}
                for setting in (
                    [chosen[name]] if log == "3M" and name in chosen else settings
                )
            ]
            best[name] = min(trials, key=lambda trial: trial["validation"])
            chosen[name] = best[name]["setting"]
        ours = {name: best.pop(name) for name in ("LR", "FTRL")}
        row = {"Log": log}
        for name, result in (best | ours).items():
            row[name] = f"{result['seconds']:.2f} s, {result['test']:.4f}"
        for name, result in ours.items():
            # A peer competes if its loss is as good as ours; if none is, all of them do.
            rivals = [r for r in best.values() if r["test"] <= result["test"] * EQUAL_LOSS]
            rival = min(rivals or best.values(), key=lambda r: r["seconds"])
            equal = result["test"] <= rival["test"] * EQUAL_LOSS
            ratio = verdict(rival["seconds"] / result["seconds"], 2)
            row[f"{name} speed-up"] = ratio if equal else f"{ratio}, at a worse loss"
        yield row


def poly2(bench: Bench) -> Table:
    for log in bench.logs:
        peer, ours = (
            bench.run("peers.vw_quadratic", log),
            bench.run("ours.poly2_epoch", log),
        )
        yield {
            "Log": log,
            "Vowpal Wabbit": f"{peer['seconds']:.3f} s",
            "Ours": f"{ours['seconds']:.3f} s",
            "Speed-up": verdict(peer["seconds"] / ours["seconds"], 2),
        }


@cache
def _factor_fits(bench: Bench) -> list[tuple[str, str, dict, dict]]:
    fits = []
    for model, k in {"FM": 16, "FFM": 4}.items():
        for log in bench.logs:
            small = log not in ("300k", "3M")
            timing = bench.run("peers.xlearn_epoch", log, model=model, k=k) if small else {}
            peer = bench.run("peers.xlearn", log, model=model, k=k)
            epochs = re.findall(
                r"\]\S*\s+\d+\s+[\d.]+\s+([\d.]+)\s+([\d.]+)\n", peer["log"]
            )
            peer["epochs"] = [
                {"loss": float(a), "seconds": timing.get("seconds", float(b))}
                for a, b in epochs
            ]
            peer["start"] = float(re.findall(r"model initial: ([\d.]+)", peer["log"])[0])
            peer["test"] = bench.run("peers.xlearn_test_loss", log, model=model)["test"]
            fits.append(
                (model, log, peer, bench.run("ours.factor_fit", log, model=model, k=k))
            )
    return fits


def factor_epochs(bench: Bench) -> Table:
    for model, log, *fits in _factor_fits(bench):
        peer, ours = (median(epoch["seconds"] for epoch in fit["epochs"]) for fit in fits)
        yield {
            "Model": model,
            "Log": log,
            "xLearn": f"{peer:.3f} s",
            "Ours": f"{ours:.3f} s",
            "Speed-up": verdict(peer / ours, 2 if model == "FM" else 1.3),
            "xLearn's peak": f"{fits[0]['peak']:,.0f} MB",
            "Our peak": f"{fits[1]['peak']:,.0f} MB",
        }


def factor_losses(bench: Bench) -> Table:
    for model, log, peer, ours in _factor_fits(bench):
        losses = [epoch["loss"] for epoch in peer["epochs"]]
        needed = peer["epochs"][: losses.index(min(losses)) + 1]
        theirs = peer["start"] + sum(epoch["seconds"] for epoch in needed)
        reached = [
            epoch["clock"] for epoch in ours["epochs"] if epoch["loss"] <= min(losses)
        ]
        yield {
            "Model": model,
            "Log": log,
            "xLearn's time": f"{theirs:.3f} s",
            "Our time": f"{reached[0]:.3f} s" if reached else "never",
            "Speed-up": verdict(theirs / reached[0], 2) if reached else "(missed)",
            "xLearn's test loss": f"{peer['test']:.4f}",
            "Our test loss": f"{ours['test']:.4f} ({ours['test'] / peer['test'] - 1:+.1%})",
        }


def deep(bench: Bench) -> Table:
    for model in networks.MODELS:
        libraries = ["torch-rechub", "DeepCTR-Torch"][model == "XDeepFM" :]
        for log in bench.logs:
            peers = {
                name: bench.run("torch_peers.steps", log, model=model, library=name)
                for name in libraries
            }
            with TemporaryDirectory() as empty:
                ours = bench.run(
                    "ours.network_steps", log, env=caches_in(empty), model=model
                )
            row = {"Model": model, "Log": log, "torch-rechub": "not offered"}
            for name, result in (peers | {"Ours": ours}).items():
                row[name] = f"{result['seconds']:.2f} s, {result['peak']:,.0f} MB"
            ratio = min(peer["seconds"] for peer in peers.values()) / ours["seconds"]
            row["Speed-up"] = verdict(ratio, 3 if model == "DeepFM" else 2)
            yield row | {"Compiling": f"{ours['compile']:.1f} s"}
