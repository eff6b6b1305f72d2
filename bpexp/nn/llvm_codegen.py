"""numba compiler pipelines that request 512-bit vectors, and skip the machine code that never runs.

The overridden methods are numba's internals, which is why pyproject.toml pins numba's minor version.
"""

from types import SimpleNamespace
from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _WideVectorLibrary(JITCodeLibrary):
    """Requests 512-bit vectors. On Intel's processors, LLVM otherwise uses half of each AVX-512 register."""

    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            if not function.is_declaration:
                # llvmlite's override of `add` rejects an attribute that has a value.
                set.add(function.attributes, '"prefer-vector-width"="512"')
        super().add_ir_module(module)


class _IrOnlyLibrary(JITCodeLibrary):
    """Emits no machine code. A helper needs none, because each kernel links a copy of its IR."""

    codegen = SimpleNamespace(set_env=lambda name, environment: None)

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0


class _UnoptimisedIrLibrary(_IrOnlyLibrary, _WideVectorLibrary):
    """Also skips the module's optimisation passes, which each kernel runs on its copy."""

    def _optimize_final_module(self) -> None:
        pass


class KernelCompiler(Compiler):
    """The pipeline for a kernel, whose object code is retained for the disk cache."""

    def compile_extra(self, function: Any) -> Any:
        self.state.library = _WideVectorLibrary(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


class HelperCompiler(Compiler):
    """The pipeline for a helper, which only compiled code calls."""

    def compile_extra(self, function: Any) -> Any:
        # A reduction is vectorised before linking, so that its summation order is the same in every caller.
        is_reduction = "reassoc" in self.state.flags.fastmath.flags
        library_class = _IrOnlyLibrary if is_reduction else _UnoptimisedIrLibrary
        self.state.library = library_class(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)
