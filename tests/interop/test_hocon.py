"""Firn's HOCON reader, beside Typesafe Config on generated files.

Typesafe Config departs from the specification in a few places, and Firn does not follow it there:
- It drops unquoted text behind an array or an object. Firn refuses the file.
- It evaluates some substitutions that a later value hides. No hidden one here is required.
- `a.b += 1` loses the earlier `a.b` if `a` was made with a substitution. No file here does that.
- It crashes on a few files, which therefore prove nothing.
"""

import json
import os
import random
import subprocess
from pathlib import Path

import pytest

from support import ROOT, class_path

HERE = Path(__file__).parent
FILES = int(os.environ.get("FIRN_HOCON_FILES", "400"))
ENVIRONMENT = {"FIRN_WORD": "from the: environment", "FIRN_NUMBER": "42", "FIRN_EMPTY": ""}

NUMBERS = "0 7 -12 3.25 1e3 2E-2 1.5e+2 007 1. -0.5 9007199254740993".split()
WORDS = (
    "true false null word truely nullable a.b /x/y 5s 10.minutes 1.2.3 - é 日本 a-b (c) ;".split()
)
STRINGS = [
    '""',
    '"a b"',
    '"${not} # a // comment"',
    r'"\"\\\/\b\f\n\r\t"',
    r'"\u00e9\ud83d\ude00"',
    '"""a\n "b" \\n"""',
    '"""ends with a quote""""',
]
NAMES = ["a", "b", "c", '"a"', '"a.b"', '""', "x y", "1", "2.5", "true", 'p"q"', "é", '"include"']
SPACES = ["", "", " ", "  ", "\t", "\u00a0", "\u2003"]
SEPARATORS = [",", "\n", ",\n", "\n,", "\r\n", "\n\n", " # note, }\n", ' // "note\n']
DAMAGE = [*'{}[],:="$#+\\\n.*?@', "${", '"""', ",,", "//", "+="]


class Syntax:
    """Every way of writing keys and values, without substitutions."""

    def __init__(self, rng):
        self.rng = rng

    def pad(self, text):
        return self.rng.choice(SPACES) + text + self.rng.choice(SPACES)

    def several(self, make, most):
        return [make() for _ in range(self.rng.randint(1, most))]

    def listed(self, make):
        items = [self.pad(make()) for _ in range(self.rng.randint(0, 4))]
        ends = [self.rng.choice(SEPARATORS) for _ in items]
        if ends and self.rng.random() < 0.7:
            ends[-1] = ""
        return "".join(item + end for item, end in zip(items, ends, strict=True))

    def scalar(self):
        return self.rng.choice(self.rng.choice([NUMBERS, WORDS, STRINGS]))

    def value(self, depth):
        kind = self.rng.random() if depth < 3 else 1
        if kind < 0.25:
            return " ".join(self.several(lambda: "{" + self.fields(depth + 1) + "}", 2))
        if kind < 0.4:
            arrays = self.several(lambda: "[" + self.listed(lambda: self.value(depth + 1)) + "]", 2)
            return " ".join(arrays)
        if kind < 0.55:
            return self.rng.choice(SPACES[2:]).join(self.several(self.scalar, 3))
        return self.scalar()

    def field(self, depth):
        key = ".".join(self.several(lambda: self.rng.choice(NAMES), 2))
        value = self.value(depth)
        signs = ["=", ":", "=\n", "\n:"] + [""] * 4 * (value.startswith("{") and "} {" not in value)
        return key + self.pad(self.rng.choice(signs)) + value

    def fields(self, depth):
        return self.listed(lambda: self.field(depth))

    def document(self):
        body = self.field(0) + "\n" + self.fields(0)
        start = self.rng.choice(["", "", "\ufeff", "# heading\n"])
        return start + self.rng.choice([body, "{" + body + "}\n"])


def well_formed(rng, folder):
    return Syntax(rng).document()


def damaged(rng, folder):
    text = Syntax(rng).document()
    at = rng.randrange(len(text))
    return text[:at] + rng.choice([*DAMAGE, "", "", ""]) + text[at + rng.randint(0, 1) :]


class Substitutions:
    """Keys that are set again and again, from themselves, each other and the environment.

    A key refers only to itself and to keys of a lower rank, since the specification leaves open
    what keys that refer to each other come to. Its first letter is its type.
    """

    KEYS = "t0 l0 o0 o1.t o1.l t1 l1 o2 o2.t o2.l t2 l2 o3 o4.o".split()

    def __init__(self, rng):
        self.rng = rng

    @staticmethod
    def kind(key):
        return key.split(".")[-1][0]

    def reference(self, key, kind):
        lower = [other for other in self.KEYS[: self.KEYS.index(key)] if other[:2] != key[:2]]
        names = [other for other in lower if self.kind(other) == kind] + ["missing"]
        if kind == "t":
            names += [*ENVIRONMENT, "o0.t"] if lower[2:] else ENVIRONMENT
        return "${?" + self.rng.choice(names) + "}"

    def literal(self, key):
        number = self.rng.randrange(100)
        text = self.rng.choice([str(number), f'"s{number}"', self.reference(key, "t")])
        name = self.rng.choice(["t", "u", "v.w", "v.x"])
        return {"t": f'"s{number}"', "l": f"[{text}]", "o": f"{{{name} = {text}}}"}[self.kind(key)]

    def statement(self):
        key = self.rng.choice(self.KEYS)
        kind = self.kind(key)
        may_look_back = key.split(".")[0] not in set(self.KEYS) - {key}
        if kind == "l" and may_look_back and self.rng.random() < 0.4:
            return f"{key} += {self.rng.randrange(100)}"
        choices = [self.literal(key), self.literal(key), self.reference(key, kind)]
        choices += [f"${{?{key}}}"] * may_look_back
        parts = self.rng.sample(choices, self.rng.randint(1, 3))
        return f"{key} = " + self.rng.choice(["", " "] if kind == "t" else [""]).join(parts)

    def document(self):
        lines = [self.statement() for _ in range(self.rng.randint(2, 10))]
        needed = self.rng.choice([*(line.split()[0] for line in lines), *ENVIRONMENT, "missing"])
        lines.insert(self.rng.randrange(len(lines)), f"required = ${{{needed}}}")
        return "\n".join(lines)


def substituted(rng, folder):
    return Substitutions(rng).document()


def including(rng, folder):
    (folder / "parts").mkdir()
    (folder / "parts/inner.conf").write_text(Syntax(rng).document())
    (folder / "parts/both.json").write_text('{"from": "json", "json": [1]}')
    (folder / "parts/both.conf").write_text("from = conf")
    (folder / "parts/outer.conf").write_text(
        'near = 1, copy = ${near}, far = ${top}, user = ${FIRN_WORD}\ninclude "inner.conf"'
    )
    names = ["parts/outer.conf", "parts/outer", "parts/inner.conf", "parts/both", "absent.conf"]
    lines = [f"top = {rng.randrange(100)}", "near = 2", "nest.near = 3", "from = main"]
    for name in rng.sample(names, 2):
        target = rng.choice([f'"{name}"', f'file("{folder / name}")'])
        statement = "include " + rng.choice([target, f"required({target})"])
        lines.append(rng.choice([statement, f"nest {{ {statement} }}"]))
    rng.shuffle(lines)
    return "\n".join(lines)


def reader(command):
    def read(paths):
        done = subprocess.run(
            [*command, *paths], env=os.environ | ENVIRONMENT, stdout=subprocess.PIPE, check=True
        )
        return done.stdout.decode().split("\n")[:-1]

    return read


@pytest.fixture(scope="module")
def typesafe():
    jars = class_path("com.typesafe:config:1.4.3")
    return reader(["java", "-cp", jars, HERE / "HoconToJson.java"])


@pytest.fixture(scope="module")
def ours(tmp_path_factory):
    program = tmp_path_factory.mktemp("hocon") / "hocon_to_json"
    base = "alloc arena buf error file json_lexer json_write number text_index text_kernels utf8"
    sources = [HERE / "hocon_to_json.c", *ROOT.glob("formats/hocon/*.c")]
    sources += [ROOT / f"base/{name}.c" for name in base.split()]
    flags = "-std=c11 -D_GNU_SOURCE -fsanitize=address,undefined -fno-sanitize-recover=all".split()
    subprocess.run(["cc", *flags, "-I", ROOT, "-o", program, *sources, "-lm"], check=True)
    return reader([program])


def outcome(line):
    return "refused" if line.startswith("error: ") else json.loads(line)


@pytest.mark.parametrize(
    ("generate", "least_accepted", "least_refused"),
    [(well_formed, 1, 0), (damaged, 0.2, 0.3), (substituted, 0.6, 0.1), (including, 0.6, 0.1)],
)
def test_readers_agree(generate, least_accepted, least_refused, ours, typesafe, tmp_path):
    paths = [tmp_path / str(seed) / "main.conf" for seed in range(FILES)]
    for seed, path in enumerate(paths):
        path.parent.mkdir()
        path.write_bytes(generate(random.Random(seed), path.parent).encode())

    results = [
        (path, got, want)
        for path, got, want in zip(paths, ours(paths), typesafe(paths), strict=True)
        if want != "crashed" and not (generate is damaged and "cannot be joined" in got)
    ]
    assert len(results) >= 0.9 * FILES
    differences = [
        f"{path.read_bytes().decode()!r}\n  Firn:     {got}\n  Typesafe: {want}"
        for path, got, want in results
        if outcome(got) != outcome(want)
    ]
    assert not differences, "\n".join(sorted(differences, key=len)[:5])
    refused = sum(outcome(want) == "refused" for _, _, want in results) / len(results)
    assert least_refused <= refused <= 1 - least_accepted
