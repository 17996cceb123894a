"""Makes seeded random changes below a folder, and digests each outcome, and often what the folder holds."""

import hashlib
import os
import random
import shutil
import stat


def contents(path):
    status = os.lstat(path)
    if stat.S_ISLNK(status.st_mode):
        return os.readlink(path)
    if stat.S_ISDIR(status.st_mode):
        return [(name, contents(os.path.join(path, name))) for name in sorted(os.listdir(path))]
    with open(path) as file:
        return file.read(), stat.S_IMODE(status.st_mode)


def write(mode):
    def operation(path, text):
        with open(path, mode) as file:
            file.write(text)

    return operation


def from_inside(path, other):
    start = os.getcwd()
    os.chdir(path)
    try:
        write("a")("../beside", other)
        return os.path.relpath(os.getcwd(), start), sorted(os.listdir())
    finally:
        os.chdir(start)


OPERATIONS = [
    *map(write, ["w", "a", "x", "r+"]),
    os.rename,
    os.rename,
    shutil.copy2,
    from_inside,
    lambda path, other: os.symlink(os.path.basename(other), path),
    lambda path, _: os.mkdir(path),
    lambda path, _: os.makedirs(path),
    lambda path, _: os.remove(path),
    lambda path, _: os.rmdir(path),
    lambda path, _: shutil.rmtree(path),
    lambda path, _: os.truncate(path, 1),
    lambda path, _: os.path.isfile(path) and os.chmod(path, 0o640),
    lambda path, _: os.path.relpath(os.path.realpath(path)),
]


def outcomes(folder, seed, count):
    generator = random.Random(seed)
    for number in range(1, count + 1):
        path, other = (
            os.path.join(folder, *generator.choices("abc", k=generator.randint(1, 3))) for _ in "12"
        )
        try:
            result = generator.choice(OPERATIONS)(path, other)
        except OSError:
            result = "refused"
        yield hashlib.sha1(repr((result, number % 5 or contents(folder))).encode()).hexdigest()[:6]
