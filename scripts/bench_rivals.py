"""Times the analysis beside 0.1.0's, and a detector of YOLO11n's size beside the published tier 1."""

import argparse
import compileall
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from beepi.classifiers.onnx_model import open_session

ROOT = Path(__file__).parents[1]
RELEASE = "0c6d183"
ROUNDS = 7
CLIPS = {  # each with its bee length, and the share of 0.1.0's time that is the aim
    "clips/beepi.mp4": (100, 0.5),
    "clips/shadows.mp4": (27, 0.5),
    "hard/dappled.mp4": (36, 0.5),
    "replays/rush.mp4": (51, 0.5),
    "clips/AppMAIS13L@2023-06-26@11-55-00.h264": (65, 1),
    "clips/leaf-shade.mp4": (40, 1),
}


def milliseconds(source: Path, clip: Path, bee_length: int) -> tuple[float, float]:
    """CPU per frame of the analysis and of the whole command, by the beepi in `source`."""
    command = [
        sys.executable,
        "-P",
        "-m",
        "beepi",
        "count",
        str(clip),
        "--json",
        f"--bee-length={bee_length}",
    ]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | {"PYTHONPATH": str(source)})
    assert process.stdout
    record, used = json.loads(process.stdout.read()), os.wait4(process.pid, 0)[2]
    frames = record["frames"] / 1e3
    return record["analysis_seconds"] / frames, (used.ru_utime + used.ru_stime) / frames


def beside_the_release(data: Path) -> None:
    print(f"== CPU ms per frame beside 0.1.0, as medians of {ROUNDS} rounds in turn")
    print(f"{'':14}{'Analysis':>9}{'0.1.0':>7}{'Share':>7}{'Process':>10}{'0.1.0':>7}{'Share':>7}")
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, stdout=subprocess.PIPE, check=True)
        subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
        sources = ROOT, Path(folder)
        for source in sources:  # as in an installed wheel
            compileall.compile_dir(source / "beepi", quiet=1)
        for clip, (bee_length, aim) in CLIPS.items():
            rounds = [[milliseconds(one, data / clip, bee_length) for one in sources] for _ in range(ROUNDS)]
            now, then = np.median(rounds, axis=0)
            cells = (f"{a:9.2f}{b:7.2f}{a / b:7.2f}" for a, b in zip(now, then, strict=True))
            verdict = f"  misses {aim}" if now[0] > aim * then[0] else ""
            print(f"{Path(clip).stem[:12]:13}", *cells, verdict, flush=True)


class Detector:
    """YOLO11n's convolutions, for one class, with random weights. It lacks the attention, so it errs low."""

    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.weights: list[TensorProto] = []
        self.depth = {"picture": 3}
        x, scales = self.conv("picture", 16, 3, 2), []
        for depth, out, inner in ((32, 64, 16), (64, 128, 32), (128, 128, 64), (256, 256, 128)):
            scales.append(x := self.block(self.conv(x, depth, 3, 2), out, inner, deep=depth == out))
        pools = [self.conv(x, 128)]
        for _ in range(3):
            pools.append(self.node("MaxPool", pools[-1], kernel_shape=[5, 5], pads=[2] * 4))
        coarse = self.conv(self.conv(self.conv(self.joined(*pools), 256), 256), 256)
        middle = self.block(self.joined(self.doubled(coarse), scales[2]), 128, 64)
        levels = [self.block(self.joined(self.doubled(middle), scales[1]), 64, 32)]
        for beside, out in ((middle, 128), (coarse, 256)):
            halved = self.conv(levels[-1], out // 2, 3, 2)
            levels.append(self.block(self.joined(halved, beside), out, out // 2, deep=out == 256))
        self.outputs = [self.conv(self.conv(self.conv(x, 64, 3), 64, 3), 64) for x in levels]
        self.outputs += [self.conv(self.conv(self.conv(x, 64), 64), 1) for x in levels]

    def node(self, kind: str, *inputs: str, depth: int = 0, **attributes: Any) -> str:
        name = f"node{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [name], **attributes))
        self.depth[name] = depth or self.depth[inputs[0]]
        return name

    def constant(self, values: np.ndarray) -> str:
        self.weights.append(numpy_helper.from_array(values.astype(np.float32), f"w{len(self.weights)}"))
        return self.weights[-1].name

    def conv(self, x: str, out: int, side: int = 1, stride: int = 1) -> str:
        shape = out, self.depth[x], side, side
        kernel = self.constant(np.random.default_rng(0).normal(0, (2 / np.prod(shape[1:])) ** 0.5, shape))
        x = self.node("Conv", x, kernel, depth=out, strides=[stride] * 2, pads=[side // 2] * 4)
        return self.node("Mul", x, self.node("Sigmoid", x))

    def joined(self, *parts: str) -> str:
        return self.node("Concat", *parts, depth=sum(self.depth[part] for part in parts), axis=1)

    def doubled(self, x: str) -> str:
        return self.node("Resize", x, "", self.constant(np.array([1, 1, 2, 2])))

    def block(self, x: str, out: int, inner: int, deep: bool = False) -> str:
        def residual(x: str, through: int) -> str:
            return self.node("Add", x, self.conv(self.conv(x, through, 3), self.depth[x], 3))

        kept, x, half = self.conv(x, inner), self.conv(x, inner), inner // 2
        if not deep:
            return self.conv(self.joined(kept, x, residual(x, half)), out)
        twice = residual(residual(self.conv(x, half), half), half)
        return self.conv(self.joined(kept, x, self.conv(self.joined(twice, self.conv(x, half)), inner)), out)

    def to_bytes(self) -> bytes:
        picture, *outputs = (
            helper.make_tensor_value_info(name, TensorProto.FLOAT, None)
            for name in ("picture", *self.outputs)
        )
        graph = helper.make_graph(self.nodes, "detector", [picture], outputs, self.weights)
        return helper.make_model(
            graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]
        ).SerializeToString()


def beside_a_detector(clip: Path) -> None:
    session, picture = (
        open_session(Detector().to_bytes()),
        np.random.default_rng(0).random((1, 3, 384, 640), "f"),
    )
    seconds = []
    for _ in range(30):
        started = time.process_time()
        session.run(None, {"picture": picture})
        seconds.append(time.process_time() - started)
    command = [sys.executable, "-m", "beepi", "speed", str(clip), "--json", "--bee-length=100"]
    speed = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    print("\n== CPU ms per frame of 1080p, after decoding")
    print(f"{'Published tier 1':44}{speed['published_tier1_ms']:6.2f}")
    print(f"{'A network the size of YOLO11n, at 640x384':44}{1e3 * median(seconds):6.2f}")
    print(f"{'beepi':44}{speed['analysis_ms']:6.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path, help="the folder with data/clips")
    data = parser.parse_args().shared / "data"
    beside_the_release(data)
    beside_a_detector(data / "clips/beepi.mp4")


if __name__ == "__main__":
    main()
