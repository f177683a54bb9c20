# Resampled, reflected, repeated and interleaved rows move by loads and shuffles, not lane by lane.
# RUN: %python %s %t
from flat import Kernel, check, noise


def row_kernel(name, type, rows, width, source_width, column):
    k = Kernel(rows * width)
    at = k.index // width * source_width + column(k.index % width)
    return k.case(name, k.load(noise(rows * source_width, type), at))


def scaled(factor, limit):
    return lambda x: (x.to("f32", "sitofp") * factor).to("i32", "fptosi").min(limit)


def repeated(name, type, times, count, step=1):
    k = Kernel(count)
    return k.case(
        name, k.load(noise(((count - 1) // times * step) + 1, type), k.index // times * step)
    )


def interleaved(name, type, channels, count):
    k = Kernel(count)
    return k.case(name, k.load(noise(count, type), k.index), k.index * channels)


def nibbles(count):
    k = Kernel(count)
    data, is_low = noise(count // 2, "i8"), k.index % 2 < 1
    low, high = k.load(data, k.index // 2, is_low), k.load(data, k.index // 2, k.index % 2 >= 1)
    return k.case("nibbles", is_low.where(low & 15, high >> 4))


# A gather takes over 40 packets for 32 elements.
budgets = {
    row_kernel("reflect", "f32", 32, 70, 64, lambda x: abs(abs(x - 3) - 63) * -1 + 63): 1900,
    row_kernel("clamp", "i8", 24, 300, 290, lambda x: (x - 5).max(0).min(289)): 1000,
    row_kernel("stretch", "f16", 16, 700, 259, scaled(0.37, 258)): 3600,
    row_kernel("shrink", "f32", 16, 200, 320, scaled(1.6, 319)): 2600,
    row_kernel("thrice", "i16", 16, 333, 112, lambda x: (x + 1) // 3): 2900,
    repeated("twice", "i8", 2, 9001): 250,
    repeated("scales", "f32", 16, 4001): 300,
    repeated("chroma", "i8", 2, 9001, step=2): 330,
    nibbles(9002): 900,
    interleaved("rgb", "i8", 3, 5001): 400,
    interleaved("six", "i16", 6, 2001): 520,
    interleaved("five", "f32", 5, 1001): 520,
}
check(budgets)
check(dict.fromkeys(budgets), "--misalign", "--board=v68")
