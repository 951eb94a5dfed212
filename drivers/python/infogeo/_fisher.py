"""Fisher matrices of any model's dense layers."""

from typing import Any

from numpy.typing import NDArray

from infogeo._commands import IN_MEMORY, Call, read, takes_settings_of
from infogeo._errors import InputError

Matrices = list[dict[str, NDArray[Any]]]


def matrices_from(call: Call) -> Matrices:
    call.add("output", IN_MEMORY, "output")
    layers: dict[int, dict[str, NDArray[Any]]] = {}
    for path, array in read(call.run().files["output"]).arrays.items():
        *group, name = path.split("/")
        layers.setdefault(int(group[1]) if group else 0, {})[name] = array
    return [layers[number] for number in sorted(layers)]


@takes_settings_of("net assemble", "output", "overwrite")
def fisher(activations: Any, gradients: Any, **settings: object) -> Matrices:
    """Fisher blocks from each layer's input activations and output gradients, which have a row for each
    example.

    Give two arrays for one layer, or two lists of them. The result has a dict for each layer, with
    "input_factor" and "output_factor", or "block", or "diagonal", as `form` says; for "exact" it has one
    dict, with "fisher". Beside each NAME is NAME_eigenvalues and, with `damping`, NAME_inverse.
    """
    inputs, outputs = (
        list(side) if isinstance(side, list | tuple) else [side] for side in (activations, gradients)
    )
    if len(inputs) != len(outputs):
        raise InputError(f"there are activations of {len(inputs)} layers, but gradients of {len(outputs)}")
    call = Call("net assemble", settings)
    for layer, (entering, leaving) in enumerate(zip(inputs, outputs, strict=True)):
        call.add("arrays", entering, f"activations[{layer}]")
        call.add("arrays", leaving, f"gradients[{layer}]")
    return matrices_from(call)
