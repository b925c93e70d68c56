"""Turns a kernel into an object file, with numba. Only a process that finds the cache empty imports this."""

import inspect
from collections.abc import Callable
from typing import Any

import llvmlite.binding as llvm
import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload, register_jitable

from buscador.kernels import primitives
from buscador.kernels.loader import PYTHON_API, Kernel, reached, roles, target_machine

OPTIONS = {"_nrt": False, "error_model": "numpy"}
CALLEE_OPTIONS = {**OPTIONS, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
WORD, BYTE, BIT, INT = ir.IntType(64), ir.IntType(8), ir.IntType(1), ir.IntType(32)
# CPython's and NumPy's C layouts: after the object header come a bytes object's size; a bytearray's size, room,
# allocation and data; or an array's data, number of dimensions and shape.
HEADER = object.__basicsize__
BYTES_DATA = bytes.__basicsize__ - 1

_registered: set[Callable[..., Any]] = set()


def compile_kernel(kernel: Kernel) -> bytes:
    """An object file whose function `call` is the kernel as a built-in function of CPython."""
    for function in reached(kernel.function):
        if function not in _registered:
            _register(function, roles.get(function, "inline"))
    scope = {"function": kernel.function, "as_array": _as_array, "as_bytes": _as_bytes}
    conversions = {bytes: "as_bytes({}, False)", bytearray: "as_bytes({}, True)"}
    names = [f"a{at}" for at in range(len(kernel.parameters))]
    arguments = [conversions.get(p, "{}").format(n) for n, p in zip(names, kernel.parameters, strict=True)]
    for at, dtype in kernel.dtypes:
        scope[f"dtype{at}"] = dtype
        arguments[at] = f"as_array(a{at}, dtype{at})"
    exec(f"def entry({', '.join(names)}): return function({', '.join(arguments)})", scope)
    signature = (types.int64 if kernel.result else types.void)(*[types.int64] * len(names))
    compiled = numba.cfunc(signature, **OPTIONS)(scope["entry"])

    module = llvm.parse_assembly(compiled.inspect_llvm())
    for each in (*module.functions, *module.global_variables):
        if not each.is_declaration and each.name != compiled.native_name and not each.name.startswith("llvm."):
            each.linkage = "internal"
    module.get_function(compiled.native_name).name = "entry"
    # With everything else internal, LLVM sees that nothing raises, and drops the calls into numba's runtime.
    machine = target_machine()
    builder = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=3))
    builder.getModulePassManager().run(module, builder)
    needed = [f.name for f in module.functions if f.is_declaration and f.name.startswith(("numba", "NRT", "Py"))]
    if needed:
        raise TypeError(f"kernel {kernel.function.__name__} may raise or allocate: it needs {needed}")
    module.link_in(llvm.parse_assembly(str(_built_in(kernel, module))))
    # Left on, this pass turns a binary search's conditional moves into branches, which are mispredicted half the time.
    if machine.triple.startswith("x86"):
        llvm.set_option("buscador", "-x86-cmov-converter=false")
    return machine.emit_object(module)


def _built_in(kernel: Kernel, module: Any) -> ir.Module:
    """`entry` behind CPython's fast calling convention. It gives up the GIL unless its `self` is null."""
    wrapper = ir.Module()
    wrapper.triple, wrapper.data_layout = module.triple, module.data_layout
    call = ir.Function(wrapper, ir.FunctionType(WORD, [WORD] * 3), "call")
    builder, (releases, given, count) = ir.IRBuilder(call.append_basic_block()), call.args
    refuse, to_number, failed, from_number, new_reference, none, release, acquire = PYTHON_API
    with builder.if_then(builder.icmp_signed("!=", count, WORD(len(kernel.parameters))), likely=False):
        _call(builder, refuse, INT)
        builder.ret(WORD(0))
    arguments = [_word_at(builder, given, 8 * at) for at in range(len(kernel.parameters))]
    for at, parameter in enumerate(kernel.parameters):
        if parameter is int:
            arguments[at] = _call(builder, to_number, WORD, arguments[at])
            with builder.if_then(builder.icmp_signed("!=", _call(builder, failed, WORD), WORD(0)), likely=False):
                builder.ret(WORD(0))
    state, releasing = builder.alloca(WORD), builder.icmp_signed("!=", releases, WORD(0))
    with builder.if_then(releasing):
        builder.store(_call(builder, release, WORD), state)
    result = _call(builder, "entry", WORD if kernel.result else ir.VoidType(), *arguments)
    with builder.if_then(releasing):
        _call(builder, acquire, ir.VoidType(), builder.load(state))
    if kernel.result:
        builder.ret(_call(builder, from_number, WORD, result))
    else:
        nothing = ir.GlobalVariable(wrapper, BYTE, none)
        builder.ret(_call(builder, new_reference, WORD, builder.ptrtoint(nothing, WORD)))
    return wrapper


def _register(function: Callable[..., Any], role: str) -> None:
    _registered.add(function)
    if role == "constant":
        table = function()
        dtype, pointer, address_of = table.dtype, primitives.pointer, primitives.address_of
        overload(function, jit_options=CALLEE_OPTIONS)(lambda: lambda: pointer(address_of(table), dtype))
    else:
        register_jitable(forceinline=role == "inline", **CALLEE_OPTIONS)(function)


def _primitive(typer: Callable[..., tuple[Any, Callable[..., Any]]]) -> None:
    """Implement the primitive of the same name. `typer` maps argument types to a signature and its code."""
    placeholder = getattr(primitives, typer.__name__.lstrip("_"))
    arity = len(inspect.signature(placeholder).parameters)

    @numba.extending.type_callable(placeholder)
    def _(context: Any) -> Any:
        return [lambda a: typer(a)[0], lambda a, b: typer(a, b)[0], lambda a, b, c: typer(a, b, c)[0]][arity - 1]

    @numba.extending.lower_builtin(placeholder, *[types.Any] * arity)
    def _(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        result = typer(*signature.args)[1](context, builder, *arguments)
        return context.get_dummy_value() if signature.return_type is types.none else result


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _array(context: Any, builder: Any, kind: Any, address: Any, length: Any) -> Any:
    array = context.make_array(kind)(context, builder)
    size = WORD(context.get_abi_sizeof(context.get_data_type(kind.dtype)))
    data = builder.inttoptr(address, array.data.type)
    context.populate_array(array, data=data, shape=[length], strides=[size], itemsize=size, meminfo=None)
    return array._getvalue()


def _word_at(builder: Any, address: Any, offset: int = 0) -> Any:
    return builder.load(builder.inttoptr(builder.add(address, WORD(offset)), WORD.as_pointer()), align=1)


@intrinsic
def _as_array(typing: Any, source: Any, dtype: Any) -> Any:
    kind = types.Array(dtype.dtype, 1, "C")

    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        length = _word_at(builder, _word_at(builder, arguments[0], HEADER + 16))
        return _array(context, builder, kind, _word_at(builder, arguments[0], HEADER), length)

    return kind(source, dtype), code


@intrinsic(prefer_literal=True)
def _as_bytes(typing: Any, source: Any, mutable: Any) -> Any:
    kind = types.Array(numba.from_dtype(np.dtype(np.uint8)), 1, "C")

    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        own = arguments[0]
        data = _word_at(builder, own, HEADER + 24) if mutable.literal_value else builder.add(own, WORD(BYTES_DATA))
        return _array(context, builder, kind, data, _word_at(builder, own, HEADER))

    return kind(source, mutable), code


@_primitive
def _i64(value: Any) -> Any:
    return types.int64(value), lambda c, b, v: c.cast(b, v, value, types.int64)


@_primitive
def _pointer(address: Any, dtype: Any) -> Any:
    kind = types.CPointer(dtype.dtype)
    return kind(types.int64, dtype), lambda c, b, a, _: b.inttoptr(a, c.get_value_type(kind))


@_primitive
def _records(address: Any, dtype: Any) -> Any:
    kind = types.Array(dtype.dtype, 1, "C")
    return kind(types.int64, dtype), lambda c, b, a, _: _array(c, b, kind, a, WORD(0))


@_primitive
def _address_of(array: Any) -> Any:
    if isinstance(array, types.CPointer):
        return types.int64(array), lambda c, b, a: b.ptrtoint(a, WORD)
    return types.int64(array), lambda c, b, a: b.ptrtoint(c.make_array(array)(c, b, a).data, WORD)


@_primitive
def _load64(address: Any) -> Any:
    return types.int64(types.int64), lambda c, b, a: _word_at(b, a)


@_primitive
def _store64(address: Any, value: Any) -> Any:
    signature = types.none(types.int64, types.int64)
    return signature, lambda c, b, a, v: b.store(v, b.inttoptr(a, WORD.as_pointer()), align=1)


@_primitive
def _prefetch(address: Any) -> Any:
    def code(context: Any, builder: Any, at: Any) -> Any:
        target = builder.inttoptr(at, BYTE.as_pointer())
        return _call(builder, "llvm.prefetch.p0", ir.VoidType(), target, INT(0), INT(3), INT(1))

    return types.none(types.int64), code


@_primitive
def _shift_right(value: Any, bits: Any) -> Any:
    return types.int64(types.int64, types.int64), lambda c, b, v, n: b.lshr(v, n)


@_primitive
def _wrapping_add(left: Any, right: Any) -> Any:
    return types.int64(types.int64, types.int64), lambda c, b, x, y: b.add(x, y)


@_primitive
def _scramble(value: Any) -> Any:
    return types.int64(types.int64), lambda c, b, v: b.mul(b.xor(v, b.lshr(v, WORD(31))), WORD(0x2545F4914F6CDD1D))


@_primitive
def _count_ones(value: Any) -> Any:
    return types.int64(types.int64), lambda c, b, v: b.ctpop(v)


@_primitive
def _trailing_zeros(value: Any) -> Any:
    return types.int64(types.int64), lambda c, b, v: b.cttz(v, BIT(0))


@_primitive
def _swap_bytes(value: Any) -> Any:
    return types.int64(types.int64), lambda c, b, v: b.bswap(v)


@_primitive
def _at_least(values: Any, start: Any, bound: Any) -> Any:
    def code(context: Any, builder: Any, base: Any, at: Any, least: Any) -> Any:
        vector = ir.VectorType(context.get_value_type(values.dtype), 64)
        loaded = builder.load(builder.bitcast(builder.gep(base, [at]), vector.as_pointer()), align=1)
        one = builder.insert_element(
            vector(ir.Undefined), context.cast(builder, least, types.int64, values.dtype), INT(0)
        )
        spread = builder.shuffle_vector(one, one, ir.VectorType(INT, 64)(None))
        compare = builder.icmp_signed if values.dtype.signed else builder.icmp_unsigned
        return builder.bitcast(compare(">=", loaded, spread), WORD)

    return types.int64(values, types.int64, types.int64), code
