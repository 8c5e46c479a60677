"""Takes from a copy of an ELF or PE file its symbols, and from a PE file its export names too."""

import struct
from pathlib import Path

from support.corpora import output_of


def blind_copy(file: Path, copy: Path) -> None:
    image = bytearray(file.read_bytes())
    if not image.startswith(b"MZ"):
        output_of("objcopy", "--strip-all", "--remove-section=.note.gnu.build-id", file, copy)
        return

    def word(offset: int) -> int:
        return int(struct.unpack_from("<I", image, offset)[0])

    header = word(0x3c)
    section_count, _, _, _, optional_size = struct.unpack_from("<HIIIH", image, header + 6)
    sections = [header + 24 + optional_size + 40 * index for index in range(section_count)]

    def offset_of(address: int) -> int:
        section = max(it for it in sections if word(it + 12) <= address)
        return address - word(section + 12) + word(section + 20)

    struct.pack_into("<II", image, header + 12, 0, 0)  # The symbols, and with them DWARF's names.
    if exports := word(header + 24 + (112 if image[header + 25] == 2 else 96)):
        for index in range(word(offset_of(exports) + 24)):
            start = offset_of(word(offset_of(word(offset_of(exports) + 32)) + 4 * index))
            end = image.index(0, start)
            image[start:end] = b"x" * (end - start)
    copy.write_bytes(image)
