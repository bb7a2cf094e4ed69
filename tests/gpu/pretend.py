"""A pretended GPU. Tensors on it compute on the CPU, but say that they are on `cuda`, and mix with others as little."""

import weakref

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map

GPU, CPU = torch.device("cuda", 0), torch.device("cpu")
INDEXING = ("__getitem__", "__setitem__")
MAY_MIX = ("copy_", "_has_compatible_shallow_copy_type", "__set__", "module_load", "__deepcopy__")


def names_the_gpu(value):
    return isinstance(value, str | torch.device) and str(value).startswith("cuda")


class PretendGpu(TorchFunctionMode):
    """It marks storages, so that views and parameters of a tensor are where that tensor is."""

    def __init__(self):
        super().__init__()
        self.storages = weakref.WeakSet()

    def holds(self, tensor):
        return tensor.untyped_storage() in self.storages

    def __torch_function__(self, func, types, args=(), kwargs=None):
        name, kwargs = func.__name__, kwargs or {}
        leaves = tree_leaves((args, kwargs))
        tensors = [leaf for leaf in leaves if isinstance(leaf, torch.Tensor)]
        if name in ("_parse_to", "device"):
            return func(*args, **kwargs)
        if name == "__get__" and func.__self__.__name__ == "device" and self.holds(args[0]):
            return GPU
        there = [self.holds(tensor) for tensor in tensors]
        if any(there):
            self._check(name, args, tensors, there)
        devices = [str(leaf) for leaf in leaves if isinstance(leaf, torch.device) or names_the_gpu(leaf)]
        on_gpu = name != "cpu" and (names_the_gpu(devices[0]) if devices else any(there))
        args, kwargs = (
            tree_map(lambda leaf: CPU if names_the_gpu(leaf) else leaf, (args, kwargs)) if devices else (args, kwargs)
        )
        result = func(*args, **kwargs)
        if name in ("to", "cpu", "as_tensor") and tensors and on_gpu != there[0]:
            result = result.clone()
        if on_gpu and name != "copy_":
            self.storages.update(
                leaf.untyped_storage() for leaf in tree_leaves(result) if isinstance(leaf, torch.Tensor)
            )
        return result

    def _check(self, name, args, tensors, there):
        if name in ("numpy", "__array__"):
            raise TypeError("A tensor on the GPU cannot become a NumPy array.")
        if name in INDEXING:  # indices may stay behind
            tensors = [args[0], *(value for value in args[2:] if isinstance(value, torch.Tensor))]
        if name not in MAY_MIX and any(tensor.dim() and not self.holds(tensor) for tensor in tensors):
            raise RuntimeError(f"{name} got tensors on two devices.")
