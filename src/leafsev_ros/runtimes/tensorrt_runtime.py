"""TensorRT: an engine for each input shape, built on the board, checked and then cached."""

from __future__ import annotations

import logging
import os
import re
import threading
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Callable

import numpy as np

from leafsev_ros.errors import LeafsevError
from leafsev_ros.files import write_atomically
from leafsev_ros.offline import keep_libraries_offline
from leafsev_ros.runtimes.interface import ModelFile, as_planes
from leafsev_ros.runtimes.onnx_runtime import CPU, OnnxRuntime

if TYPE_CHECKING:
    from leafsev_ros.runtimes.tensorrt_engine import Engine

PRECISIONS = ("fp16", "fp32")  # transformers can overflow in the first
PROBE_IMAGES = 4
MAX_LOADED_ENGINES = 4
TOLERANCE = 0.05  # RMS error of an output, as a share of its spread

log = logging.getLogger(__name__)


def engine_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "leafsev" / "engines"


class TensorRtRuntime:
    def __init__(self, model: ModelFile) -> None:
        keep_libraries_offline()
        try:
            from leafsev_ros.runtimes import tensorrt_engine

            gpu = tensorrt_engine.start()
        except (ImportError, OSError) as error:
            raise LeafsevError(
                f"TensorRT cannot start: {error}. It takes NVIDIA's driver, "
                "and the Python packages tensorrt, polygraphy and onnx"
            ) from error
        self._toolkit = tensorrt_engine
        self._model = model
        self._reference = OnnxRuntime(model, CPU, threads=0)
        self._platform = re.sub(r"[^\w.]+", "_", f"tensorrt{tensorrt_engine.VERSION} {gpu}")
        self._engines: dict[tuple[int, ...], Engine] = {}  # the most recently used is last
        self._failures: dict[tuple[int, ...], str] = {}
        self._lock = threading.Lock()
        self.description = f"TensorRT {tensorrt_engine.VERSION}, {gpu}, {model.path.name}"

    def run(self, pixels: np.ndarray) -> list[np.ndarray]:
        shape = pixels.shape[1:]
        with self._lock:
            if shape in self._failures:
                raise LeafsevError(self._failures[shape])
            try:
                engine = self._engines.pop(shape, None) or self._open(shape)
                self._engines[shape] = engine
                if len(self._engines) > MAX_LOADED_ENGINES:
                    del self._engines[next(iter(self._engines))]
                return one_by_one(partial(self._infer, engine), pixels)
            except Exception as error:  # Polygraphy's and the bindings' share no narrower base
                message = f"TensorRT cannot run {self._model.path}: {error}"
                if shape not in self._engines:  # or every frame would wait for another build
                    self._failures[shape] = message
                raise LeafsevError(message) from error

    def _infer(self, engine: Engine, pixels: np.ndarray) -> list[np.ndarray]:
        outputs = engine.infer({self._reference.input_name: as_planes(pixels)})
        return [outputs[name] for name in self._reference.output_names]

    def _open(self, shape: tuple[int, ...]) -> Engine:
        size = "x".join(map(str, shape))
        stem = f"{self._model.sha256}-{size}-{self._platform}"
        paths = {name: engine_folder() / f"{stem}-{name}.engine" for name in PRECISIONS}
        for path in filter(Path.exists, paths.values()):
            try:
                return self._toolkit.Engine(path.read_bytes())
            except Exception as error:
                log.warning("%s does not load, and will be built again: %s", path, error)

        height, width, channels = shape
        images = probe_images((PROBE_IMAGES, *shape))
        expected = one_by_one(self._reference.run, images)
        for precision, path in paths.items():
            log.warning(
                "building a TensorRT %s engine of %s for %dx%d: this takes minutes, once",
                *(precision, self._model.path, width, height),
            )
            serialised = self._toolkit.build(
                self._model.path,
                self._reference.input_name,
                (1, channels, height, width),
                precision,
            )
            engine = self._toolkit.Engine(serialised)
            if agree(one_by_one(partial(self._infer, engine), images), expected):
                _keep(path, serialised)
                return engine
            log.warning("the %s engine's answers differ from the ONNX graph's", precision)
        raise LeafsevError("no engine gives the ONNX graph's answers")


def one_by_one(
    run: Callable[[np.ndarray], list[np.ndarray]], pixels: np.ndarray
) -> list[np.ndarray]:
    """Engines take one image, so that the size of a batch never calls for another build."""
    answers = [run(image[None]) for image in pixels]
    return [np.concatenate(outputs) for outputs in zip(*answers)]


def probe_images(shape: tuple[int, ...]) -> np.ndarray:
    """Seeded patches of colour with some grain, which stir a network more than noise alone."""
    count, height, width, channels = shape
    random = np.random.default_rng(0)
    patches = random.integers(32, 208, (count, height // 16 + 1, width // 16 + 1, channels))
    images = patches.repeat(16, axis=1).repeat(16, axis=2)[:, :height, :width]
    return (images + random.integers(0, 16, shape)).astype(np.uint8)


def agree(outputs: list[np.ndarray], expected: list[np.ndarray]) -> bool:
    """NaN and infinity never agree."""
    return all(
        output.shape == known.shape
        and np.sqrt(np.mean((output - known) ** 2)) <= TOLERANCE * max(known.std(), 0.2)
        for output, known in zip(outputs, expected)
    )


def _keep(path: Path, serialised: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, serialised)
    except OSError as error:
        log.warning("the engine cannot be cached, so the next start builds it again: %s", error)
