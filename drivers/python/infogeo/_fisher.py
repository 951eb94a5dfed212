"""Fisher matrices of any model's dense layers."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from infogeo import _core
from infogeo._commands import IN_MEMORY, Call, read, settings_of, takes_settings_of
from infogeo._direct import Shape, directly
from infogeo._errors import InputError
from infogeo._keywords import AssemblySettings
from infogeo._types import Floats, Input

if TYPE_CHECKING:
    from typing_extensions import Unpack

Matrices = list[dict[str, Floats]]

_FORMS = settings_of("net assemble")["form"].choices
_MOST_ROWS = 20_000  # of a matrix; the command refuses more, before any memory is taken
_MOST_HOST_FLOPS = 1 << 32  # about a second; more is worth a GPU, which the command takes


@dataclass(frozen=True)
class _Assembly:
    """A direct call, whose results lie end to end in one array."""

    form: str
    has_biases: bool
    with_spectra: bool
    damping: float | None
    on_host: bool

    def __call__(self, *given: Any) -> bool:
        *arrays, out, place = given
        form = _FORMS.index(self.form)
        return _core.fisher(form, self.has_biases, self.with_spectra, self.damping, arrays, out, place)

    def matrices(self, shapes: Sequence[Shape]) -> Iterator[tuple[int, str, Shape]]:
        """Each one's layer, name and shape, from the arrays' shapes."""
        layers = [(g[-1], a[-1] + self.has_biases) for a, g in zip(shapes[::2], shapes[1::2], strict=True)]
        if self.form == "exact":
            yield 0, "fisher", (sum(map(math.prod, layers)),) * 2
        for layer, (outputs, inputs) in enumerate(layers):
            if self.form == "kronecker":
                yield layer, "input_factor", (inputs, inputs)
                yield layer, "output_factor", (outputs, outputs)
            elif self.form == "blocks":
                yield layer, "block", (outputs * inputs,) * 2
            elif self.form == "diagonal":
                yield layer, "diagonal", (outputs, inputs)

    def results(self, shapes: Sequence[Shape]) -> Iterator[tuple[int, str, Shape]]:
        """The matrices, each followed by its eigenvalues and its inverse."""
        for layer, name, shape in self.matrices(shapes):
            yield layer, name, shape
            if self.with_spectra:
                yield layer, f"{name}_eigenvalues", (math.prod(shape) if name == "diagonal" else shape[0],)
            if self.damping is not None:
                yield layer, f"{name}_inverse", shape

    def shape_of_all(self, *shapes: Shape) -> Shape | None:
        if any(len(shape) not in (2, 3) or shape[:-1] != shapes[0][:-1] or 0 in shape for shape in shapes):
            return None
        rows, sizes = math.prod(shapes[0][:-1]), [shape for *_, shape in self.matrices(shapes)]
        if self.form != "diagonal" and max(sizes)[0] > _MOST_ROWS:
            return None
        if self.on_host and sum(m * n * (rows + 10 * n) for m, n in sizes) > _MOST_HOST_FLOPS:
            return None
        return (sum(math.prod(shape) for *_, shape in self.results(shapes)),)


def _assemble_directly(arrays: Sequence[Any], settings: Mapping[str, Any]) -> Matrices | None:
    others = dict(settings)
    form, damping, no_bias, no_spectra = (
        others.pop(name, None) for name in ("form", "damping", "no_bias", "no_spectra")
    )
    if not arrays or not (form is None or (isinstance(form, str) and form in _FORMS)):
        return None
    if not (damping is None or (type(damping) in (int, float, np.float64) and 1e-300 <= damping <= 1e30)):
        return None
    if not {type(no_bias), type(no_spectra)} <= {bool, type(None)}:
        return None
    on_host = isinstance(arrays[0], np.ndarray)
    assembly = _Assembly(form or "kronecker", not no_bias, not no_spectra, damping, on_host)
    out: Any = directly(assembly, assembly.shape_of_all, others, *arrays)
    if out is None:
        return None
    if not on_host:  # PyTorch's way, or CuPy's
        out = out.cpu().numpy() if hasattr(out, "cpu") else out.get()
    layers: dict[int, dict[str, Floats]] = {}
    for layer, name, shape in assembly.results([tuple(array.shape) for array in arrays]):
        layers.setdefault(layer, {})[name] = out[: math.prod(shape)].reshape(shape)
        out = out[math.prod(shape) :]
    return list(layers.values())


def matrices_from(call: Call) -> Matrices:
    call.add("output", IN_MEMORY, "output")
    layers: dict[int, dict[str, Floats]] = {}
    for path, array in read(call.run().files["output"]).arrays.items():
        *group, name = path.split("/")
        layers.setdefault(int(group[1]) if group else 0, {})[name] = array
    return [layers[number] for number in sorted(layers)]


@takes_settings_of("net assemble", "output", "overwrite")
def fisher(
    activations: Input | Sequence[Input],
    gradients: Input | Sequence[Input],
    **settings: "Unpack[AssemblySettings]",
) -> Matrices:
    """Fisher blocks from each layer's input activations and output gradients, which have a row for each
    example.

    Give two arrays for one layer, or two lists of them. The result has a dict for each layer, with
    "input_factor" and "output_factor", or "block", or "diagonal", as `form` says; for "exact" it has one
    dict, with "fisher". Beside each NAME is NAME_eigenvalues and, with `damping`, NAME_inverse.
    They are NumPy arrays, wherever the inputs lie.
    """
    inputs, outputs = (
        list(side) if isinstance(side, list | tuple) else [side] for side in (activations, gradients)
    )
    if len(inputs) != len(outputs):
        raise InputError(f"there are activations of {len(inputs)} layers, but gradients of {len(outputs)}")
    arrays = [array for layer in zip(inputs, outputs, strict=True) for array in layer]
    if (layers := _assemble_directly(arrays, settings)) is not None:
        return layers
    call = Call("net assemble", settings)
    for layer, (entering, leaving) in enumerate(zip(inputs, outputs, strict=True)):
        call.add("arrays", entering, f"activations[{layer}]")
        call.add("arrays", leaving, f"gradients[{layer}]")
    return matrices_from(call)
