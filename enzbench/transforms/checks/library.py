"""Guards before calls of the C library, which trusts its caller with buffers, formats and files.

All of them come before the call, so that a mistake never leaves the library with a lock held.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from enzbench.ir import formats, libc
from enzbench.ir.builder import Builder, constant, index
from enzbench.ir.cfg import string_constant
from enzbench.ir.core import Constant, Declaration, Module, Op, Symbol, Value
from enzbench.ir.failure import Site
from enzbench.ir.formats import Conversion
from enzbench.ir.reader.instructions import widened
from enzbench.ir.types import I1, I8, I32, I64, PTR, Type

FIRST_PAGES = 1 << 16  # No object lies there, so such an address is null, or a number by mistake.
VAST = 1 << 60  # The room in memory of unknown extent.
LONGEST_WORD = (1 << 31) - 1  # That `scanf` can be limited to.
_STREAM_HINT = "open it with fopen, test the result for NULL, and close it once, after its last use"
_BUFFER_HINT = "make the buffer larger, or limit the length: with sizeof, snprintf or a width such as %15s"

# Gives the bytes from a pointer to the end of its allocation, and a name for that.
RoomFinder = Callable[[Builder, Value], tuple[Value, str]]


def check_library_call(b: Builder, module: Module, op: Op, room_at: RoomFinder) -> list[Value] | None:
    """A rule for `rewrite`."""
    name = libc.plain_name(op.attrs["callee"])
    if libc.fits_roles(op) or name in libc.OPENERS:
        return _Call(b, module, op, name, libc.parameter_roles(name), room_at).check()
    return None


@dataclass(frozen=True)
class _Call:
    b: Builder
    module: Module
    op: Op
    name: str
    roles: str  # Of its parameters: see `libc.py`.
    room_at: RoomFinder

    def having(self, roles: str) -> list[Value]:
        return [value for value, role in zip(self.op.operands, self.roles, strict=False) if role in roles]

    def check(self) -> list[Value] | None:
        for stream in self.having("F"):
            self._check_stream(stream)
        for text in self.having("s"):
            self._check_string(text)
        words = self._check_format()
        for buffer in self.having("w"):
            self._check_write(buffer, self._bytes_written(buffer))
        for buffer in self.having("r"):
            self._check_room(buffer, self._count(), "reads")
        if words:
            return self._scan_words(words)
        if self.name == "fclose":
            return self._close(*self.having("F"))
        if self.name in libc.OPENERS and [result.type for result in self.op.results] == [PTR]:
            self.b.region.ops.append(self.op)
            self._call("enzbench_note_stream", I64, self.op.result, index(0))
            return self.op.results
        return None

    def _call(self, name: str, result: Type, *arguments: Value, fixed: int | None = None) -> Value:
        params = tuple(value.type for value in arguments[:fixed])
        if name not in self.module.functions:
            self.module.declarations.setdefault(name, Declaration(name, params, (result,), fixed is not None))
        return self.b.call(name, arguments, [result])[0]

    def _raise_if(self, condition: Value, error: str, problem: str, hint: str, *details: Value) -> None:
        site = Site.at(self.b.origin.span, error, f"`{self.name}` {problem}", hint)
        self.b.raise_if(condition, self.module, site, *details)

    def _is_null(self, pointer: Value) -> Value:
        return self.b.compare("ult", pointer, Constant(PTR, value=FIRST_PAGES))

    # ---- Files

    def _check_stream(self, stream: Value) -> None:
        b, is_null = self.b, self._is_null(stream)
        is_closed = b.compare("ne", self._call("enzbench_is_closed", I64, stream), index(0))
        if self.name == "fflush":  # For which null means every file.
            is_closed = b.select(is_null, constant(is_null.type, 0), is_closed)
        else:
            self._raise_if(is_null, "NativeFault", "was given a null file", _STREAM_HINT)
        # The library's own memory is in no allocation that we know of.
        room, name = self.room_at(b, stream)
        problem, hint = (
            f"needs a file, but was given {name}",
            "pass what fopen returned; sprintf prints into an array",
        )
        self._raise_if(b.compare("ult", room, index(VAST // 2)), "NativeFault", problem, hint)
        self._raise_if(is_closed, "NativeFault", "was given a file that is already closed", _STREAM_HINT)

    def _close(self, stream: Value) -> list[Value]:
        """The standard streams are the kernel's too, so they stay open."""

        def close() -> list[Value]:
            self._call("enzbench_note_stream", I64, stream, index(1))
            return self.b.copy(self.op, {}).results

        is_standard = self.b.compare("ule", self._call("fileno", I32, stream), constant(I32, 2))
        return self.b.if_(is_standard, lambda: [constant(each.type, 0) for each in self.op.results], close)

    # ---- Buffers

    def _check_string(self, text: Value) -> None:
        self._length(text)

    def _length(self, text: Value) -> Value:
        """Of a string, which must end inside its allocation."""
        if (known := formats.constant_text(self.module, text)) is not None:
            return index(len(known))
        room, name = self.room_at(self.b, text)
        length = self._call("strnlen", I64, text, room)
        problem = f"reads past the {{0}} bytes of {name}, in which the string does not end"
        self._raise_if(self.b.compare("eq", length, room), "IndexError", problem, "end it with '\\0'", room)
        return length

    def _count(self) -> Value:
        """The product of the call's sizes. One that is negative or overflows is vast."""
        total, *others = (widened(self.b, value, "sext") for value in self.having("n"))
        for other in others:
            total, overflows = self.b.emit(
                "intrinsic", [total, other], [I64, I1], function="umul.with.overflow"
            ).results
            total = self.b.select(overflows, index(-1), total)
        return total

    def _bytes_written(self, buffer: Value) -> Value:
        b, limit = self.b, self._count() if "n" in self.roles else None
        if "P" in self.roles:
            arguments = self.op.operands[self.roles.index("P") :]
            printed = self._call("snprintf", I32, constant(PTR, 0), index(0), *arguments, fixed=3)
            needed = b.add(b.cast("sext", printed, I64), index(1))
            return b.op("intrinsic", needed, limit, function="umin") if limit else needed
        if self.name == "strncat":
            added = self._call("strnlen", I64, self.op.operands[1], self._count())
        elif limit:
            return limit
        else:
            added = self._length(*self.having("s"))
        kept = self._length(buffer) if self.name.endswith("cat") else index(0)
        return b.add(b.add(kept, added), index(1))

    def _check_write(self, buffer: Value, bytes: Value, how: str = "") -> None:
        variable = self.module.globals.get(buffer.name) if isinstance(buffer, Symbol) else None
        is_bad = constant(I1, 1) if variable and variable.constant else self._is_null(buffer)
        problem = f"writes{how} through a pointer that is null or to a constant"
        hint = "pass an array or the address of a variable, as in `&n`"
        self._raise_if(
            self.b.op("and", is_bad, self.b.compare("ne", bytes, index(0))), "NativeFault", problem, hint
        )
        self._check_room(buffer, bytes, f"writes{how}")

    def _check_room(self, buffer: Value, bytes: Value, verb: str) -> None:
        room, name = self.room_at(self.b, buffer)
        problem = f"{verb} {{0}} bytes, but {name} has room for {{1}}"
        hint = _BUFFER_HINT if "%" not in verb else "make the conversion fit the type: %lf is for a double"
        self._raise_if(self.b.compare("ugt", bytes, room), "IndexError", problem, hint, bytes, room)

    # ---- Formats

    def _check_format(self) -> list[Conversion]:
        """Returns the conversions that read a word of any length."""
        format = next((formats.constant_text(self.module, each) for each in self.having("PS")), None) or ""
        is_scan, arguments, words = "S" in self.roles, self.op.operands[len(self.roles) :], []
        for conversion in (formats.scanned if is_scan else formats.printed)(format):
            shown = conversion.text.replace("{", "{{").replace("}", "}}")
            argument = next(iter(arguments[conversion.argument :]), None)
            if argument is None or argument.type != PTR:
                problem = (
                    f"needs a pointer for `{shown}`, but was given {'a number' if argument else 'nothing'}"
                )
                hint = (
                    "pass the variable's address, as in `&n`" if is_scan else "print a number with %d or %g"
                )
                self._raise_if(constant(I1, 1), "NativeFault", problem, hint)
                return []
            if is_scan or conversion.bytes:
                self._check_write(argument, index(conversion.bytes or 1), f", for `{shown}`,")
                words += [conversion] * (conversion.bytes is None)
            elif conversion.bytes is None:  # The library prints null as "(null)".
                is_string = self.b.compare("ne", argument, constant(PTR, 0))
                self.b.if_(is_string, partial(self._check_string, argument))
        return words

    def _scan_words(self, words: Sequence[Conversion]) -> list[Value]:
        """Reads each word into a buffer with one byte to spare, which tells whether it would have fitted."""
        b, operands, first = self.b, list(self.op.operands), len(self.roles)
        targets = [operands[first + word.argument] for word in words]
        spares, widths = zip(*map(self._spare_for, targets), strict=True)
        for word, target, spare, width in zip(words, targets, spares, widths, strict=True):
            is_known = b.compare("ult", width, index(LONGEST_WORD))
            operands[first + word.argument] = b.select(is_known, spare, target)
        operands[first - 1] = self._with_widths(words, widths)
        results = b.emit("call", operands, [each.type for each in self.op.results], **self.op.attrs).results
        for target, spare in zip(targets, spares, strict=True):
            length = self._call("strlen", I64, spare)
            bytes = b.select(b.compare("eq", length, index(0)), length, b.add(length, index(1)))
            self._check_room(target, bytes, "writes at least")
            self._call("strncpy", PTR, target, spare, bytes)
            b.emit("free", [spare])
        b.emit("free", [operands[first - 1]])
        return results

    def _spare_for(self, target: Value) -> tuple[Value, Value]:
        b, (room, _) = self.b, self.room_at(self.b, target)
        width = b.op("intrinsic", room, index(LONGEST_WORD), function="umin")
        size = b.select(b.compare("ult", width, index(LONGEST_WORD)), b.add(width, index(1)), index(1))
        spare = b.op("malloc", size, type=PTR, name="word")
        b.store(constant(I8, 0), spare)
        return spare, width

    def _with_widths(self, words: Sequence[Conversion], widths: Sequence[Value]) -> Value:
        """The format, on the heap, with a width in each of `words`."""
        format, starts = (
            formats.constant_text(self.module, *self.having("S")) or "",
            {word.start for word in words},
        )
        pieces = ("%%%lld" if at in starts else letter.replace("%", "%%") for at, letter in enumerate(format))
        name = self.module.unused_name("format")
        self.module.globals[name] = string_constant(name, "".join(pieces).encode("latin-1") + b"\0")
        size = index(len(format) + len(str(LONGEST_WORD)) * len(words) + 1)
        text = self.b.op("malloc", size, type=PTR, name="format")
        self._call("snprintf", I32, text, size, Symbol(PTR, name), *widths, fixed=3)
        return text
