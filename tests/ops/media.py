import numpy as np
import tensorflow as tf

from .table import Input, R, case, f, given, gradient, i, of, op, z

IMAGE = f("m h w 2")
for attrs in [{}, {"align_corners": True}, {"half_pixel_centers": True}]:
    for name in ["ResizeBilinear", "ResizeNearestNeighbor", "ResizeBicubic"]:
        op(name, IMAGE, [4, 13], **attrs)
        op(name, of("uint8", "1 3 4 m"), i("2", 1, 9), **attrs)
    for name in ["ResizeBilinear", "ResizeNearestNeighbor"]:
        case(gradient(lambda x, name=name, attrs=attrs: getattr(R, name)(images=x, size=[4, 13], **attrs)), IMAGE)
op("ResizeNearestNeighbor", i("m h w 1").to("int64"), [3, 8])
op("ResizeArea", IMAGE, [4, 13])
op("ResizeArea", IMAGE, [3, 2], align_corners=True)
for kernel in ["lanczos1", "lanczos3", "lanczos5", "gaussian", "box", "triangle", "keyscubic", "mitchellcubic"]:
    op("ScaleAndTranslate", IMAGE, [4, 9], [0.61, 1.37], [0.3, -1.1], kernel_type=kernel, antialias=kernel < "l")
case(lambda x: tf.image.resize(x, [3, 4], "bilinear", antialias=True), IMAGE)
for method in ["bilinear", "nearest"]:
    op("CropAndResize", f("2 h w 3"), f("m 4", -0.2, 1.2), i("m", 0, 2), [3, 4], method=method, extrapolation_value=9)
op("CropAndResize", f("2 h w 3"), f("m 4", 0, 1), i("m", 0, 2), [1, 2])
case(lambda x: [tf.image.resize_with_crop_or_pad(x, 6, 8), tf.image.central_crop(x, 0.5), tf.image.rot90(x)], IMAGE)

COLOURS = f("m 2 4 3", 0, 1)
op("RGBToHSV", COLOURS)
op("HSVToRGB", COLOURS)
op("AdjustHue", COLOURS, f("", -1, 1))
op("AdjustSaturation", COLOURS, f("", 0, 2))
op("AdjustContrastv2", COLOURS, f("", 0, 2))


def boxes(sizes):
    """On a coarse grid, so that some overlaps are exactly a threshold and some boxes are flat or flipped."""
    return Input(sizes, "float32", lambda rng, shape: rng.integers(0, 5, shape) / 4)


SCORES = i("n", 0, 4).to("float32")
op("NonMaxSuppression", boxes("n 4"), SCORES, 3, iou_threshold=0.5)
op("NonMaxSuppressionV2", boxes("40 4"), i("40", 0, 9).to("float32"), i("", 0, 30), 0.25)
op("NonMaxSuppressionV3", boxes("n 4"), SCORES, 9, f("", 0, 1), 1.0)
for padded in [False, True]:
    op("NonMaxSuppressionV4", boxes("n 4"), SCORES, 7, 0.3, 0.5, pad_to_max_output_size=padded)
    op("NonMaxSuppressionV5", boxes("30 4"), f("30", 0, 1), 20, 0.4, 0.2, 0.3, pad_to_max_output_size=padded)
    for shared in [1, 3]:
        operands = boxes(f"m h {shared} 4"), f("m h 3", 0, 1), 2, 8, 0.3, 0.4
        op("CombinedNonMaxSuppression", *operands, pad_per_class=padded, clip_boxes=padded)
op("NonMaxSuppressionV5", boxes("n 4"), SCORES, 4, 0.4, 0.2, 0.0)
op("NonMaxSuppressionWithOverlaps", f("h h", 0, 1), f("h", 0, 1), 5, 0.6, 0.1)

for length in [1, 2, 8, 6, 7, 600]:
    op("FFT", z(f"m {length}"))
    op("IFFT", z(f"m {length}"))
    op("RFFT", f(f"m {length + 1}"), [length])
    op("IRFFT", z(f"m {length // 2 + 1}"), [length])
for name in ["FFT2D", "IFFT2D", "FFT3D", "IFFT3D"]:
    op(name, z("m 4 h"))
op("RFFT2D", f("m 5 8"), [4, 8])
op("RFFT3D", f("3 4 6"), [3, 4, 5])
op("IRFFT2D", z("m 4 5"), [4, 8])
op("IRFFT3D", z("3 4 3"), [3, 4, 5])
case(tf.signal.rfft, f("2 h"))
case(lambda x: tf.abs(tf.signal.stft(tf.tile(x, [9]), 10, 4, 16, pad_end=True)), f("h"))
case(lambda x: tf.signal.inverse_stft(tf.signal.stft(tf.tile(x, [9]), 16, 8), 16, 8), f("h"))
case(lambda x: [tf.signal.dct(x), tf.signal.mfccs_from_log_mel_spectrograms(x)], f("m 12"))

SEED = i("2", -9, 1 << 30)
case(lambda seed: [tf.random.stateless_uniform([3, 5], seed), tf.random.stateless_normal([7], seed)], SEED)
case(lambda seed: tf.random.stateless_uniform([9], seed, -5, 70, tf.int32), SEED.to("int64"))
case(lambda x, seed: tf.nn.experimental.stateless_dropout(x, 0.4, seed), f("b 9"), SEED)
op("StatelessRandomUniform", given([2, 3], "int32"), SEED)
op("StatelessRandomNormal", [5], SEED)
op("StatelessRandomUniformInt", [5], SEED, np.int32(2), np.int32(9))
