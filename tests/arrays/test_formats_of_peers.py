"""The guide's table: which arguments give the bytes of torchao and of compressed-tensors."""

import pytest
import torch
from compressed_tensors.compressors.mxfp4.base import MXFP4PackedCompressor
from compressed_tensors.compressors.nvfp4.base import NVFP4PackedCompressor
from compressed_tensors.compressors.pack_quantized.base import PackedQuantizationCompressor
from compressed_tensors.quantization import preset_name_to_scheme
from compressed_tensors.quantization.utils import calculate_qparams
from torchao.prototype.mx_formats.config import ScaleCalculationMode
from torchao.prototype.mx_formats.mx_tensor import to_dtype, to_mx
from torchao.prototype.mx_formats.nvfp4_tensor import nvfp4_quantize

import blas_ext as bx

DTYPES = pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32], ids=str)


def weights(dtype):
    generator = torch.Generator().manual_seed(0)
    sizes = torch.randn(96, 1, generator=generator).mul(2).exp()
    return (torch.randn(96, 512, generator=generator) * sizes).to(dtype)


def assert_same_bytes(ours, theirs):
    assert ours.view(torch.uint8).equal(theirs.contiguous().view(torch.uint8))


def compressed(compressor, preset, a, **more):
    scheme = preset_name_to_scheme(preset, ["Linear"])
    groups = a.unflatten(1, (-1, scheme.weights.group_size))
    scales, _ = calculate_qparams(groups.amin(2), groups.amax(2), scheme.weights, *more.values())
    stored = compressor.compress({"weight": a, "weight_scale": scales, **more}, scheme)
    return stored, scheme


@DTYPES
@pytest.mark.parametrize(("rule", "mode"), [(None, "FLOOR"), ("ceil", "RCEIL"), ("even", "EVEN")])
@pytest.mark.parametrize(
    ("name", "kind"), [("mxfp4", torch.float4_e2m1fn_x2), ("mxfp8", torch.float8_e4m3fn)], ids=str
)
def test_torchaos_mx(numpy_queue, dtype, rule, mode, name, kind):
    a = weights(dtype)
    their_scales, their_values = to_mx(a, kind, 32, ScaleCalculationMode[mode])
    values, scales = bx.quantize(a, name, power_of_two=rule, queue=numpy_queue)
    assert_same_bytes(scales, their_scales)
    assert_same_bytes(values, their_values)
    back = bx.dequantize(their_values, their_scales, dtype, format=name, queue=numpy_queue)
    assert_same_bytes(back, to_dtype(values, scales, kind, 32, dtype))


@DTYPES
def test_torchaos_nvfp4(numpy_queue, dtype):
    a = weights(dtype)
    usual = bx.norm(a, "max") / 2688
    for ours, theirs in (usual, usual), (1, None):
        their_scales, their_values = nvfp4_quantize(a, 16, theirs)
        values, scales = bx.quantize(a, "nvfp4", tensor_scale=ours, queue=numpy_queue)
        assert_same_bytes(scales, their_scales)
        assert_same_bytes(values, their_values)


@DTYPES
def test_compressed_tensors_mxfp4(dtype):
    a = weights(dtype)
    stored, scheme = compressed(MXFP4PackedCompressor, "MXFP4A16", a)
    values, scales = bx.quantize(a, "mxfp4", power_of_two="even")
    assert_same_bytes(scales, stored["weight_scale"])
    assert_same_bytes(values, stored["weight_packed"])
    read = MXFP4PackedCompressor.decompress(
        {"weight_packed": values, "weight_scale": scales}, scheme
    )
    assert read["weight"].equal(bx.dequantize(values, scales, torch.bfloat16, format="mxfp4"))


def test_compressed_tensors_int4():
    a = weights(torch.float32)
    stored, scheme = compressed(PackedQuantizationCompressor, "W4A16", a)
    values, scales = bx.quantize(a, "int4")
    assert_same_bytes(scales, stored["weight_scale"])
    assert_same_bytes(values, stored["weight_packed"])
    back = bx.dequantize(stored["weight_packed"], scales, torch.float32, format="int4")
    assert back.equal(PackedQuantizationCompressor.decompress(stored, scheme)["weight"])


def test_compressed_tensors_nvfp4_is_read():
    a = weights(torch.float32)
    inverse = (2688 / bx.norm(a, "max")).reshape(1)
    stored, scheme = compressed(NVFP4PackedCompressor, "NVFP4A16", a, weight_global_scale=inverse)
    pair = stored["weight_packed"], stored["weight_scale"]
    back = bx.dequantize(*pair, torch.float32, format="nvfp4", tensor_scale=1 / inverse)
    theirs = NVFP4PackedCompressor.decompress(stored, scheme)["weight"]
    torch.testing.assert_close(back, theirs.float(), rtol=2**-7, atol=0)
