"""Encoders for each capture format, written independently of the readers, one record at a time."""

import base64
import struct

import numpy as np

MAC = "02:00:5e:10:20:30"
OTHER_MAC = "02:00:5e:aa:bb:cc"
UNIX_US = 1_800_000_000_000_000


def make_symmetric_tones(first, last):
    return [*range(-last, 1 - first), *range(first, last + 1)]


def generate_csi(*shape, seed=0, limit=100):
    """Return random complex integers whose parts have magnitudes from `limit // 2` up to `limit`."""
    rng = np.random.default_rng(seed)
    real, imaginary = rng.integers(limit // 2, limit, (2, *shape)) * rng.choice([-1, 1], (2, *shape))
    return real + 1j * imaginary


def build_spectrum(values, tones, bins, fft_order):
    """Return a spectrum of `bins` bins with `values` at `tones`, and zeros elsewhere."""
    spectrum = np.zeros((*np.shape(values)[:-1], bins), complex)
    spectrum[..., np.array(tones) % bins if fft_order else np.array(tones) + bins // 2] = values
    return spectrum


def _encode_mac(text):
    return bytes.fromhex(text.replace(":", ""))


def encode_wifi_frame(mac=MAC):
    return b"\x08\x01\0\0" + b"\xff" * 6 + _encode_mac(mac) + b"\xff" * 6 + bytes(10)


def _pack_bits(fields):
    """Pack (value, width) pairs, least significant bit first."""
    number = size = 0
    for value, width in fields:
        number |= (int(value) % (1 << width)) << size
        size += width
    return number.to_bytes((size + 7) // 8, "little")


def _pack_int16(values):
    return np.stack([values.real, values.imag], axis=-1).astype("<i2").tobytes()


def encode_intel_payload(csi):
    fields = []
    for tone in range(30):
        fields.append((0, 3))
        fields += [(part, 8) for value in csi[:, :, tone].T.ravel() for part in (value.real, value.imag)]
    return _pack_bits(fields)


def encode_intel(csi, clock=0, antennas=(0, 1, 2), wide=False, rssi=(40, 0, 0), agc=30):
    """`csi` has the shape (streams, chains, 30). `antennas` gives each chain's antenna."""
    tx, rx, _ = csi.shape
    payload = encode_intel_payload(csi)
    selection = sum(antenna << 2 * chain for chain, antenna in enumerate(antennas))
    header = struct.pack("<IHxxBB3BbBBHH", clock, 0, rx, tx, *rssi, -127, agc, selection, len(payload), 0x800 * wide)
    return struct.pack(">HB", 21 + len(payload), 0xBB) + header + payload


def encode_intel_frame(mac=MAC):
    return struct.pack(">HB", 1 + len(encode_wifi_frame()), 0xC1) + encode_wifi_frame(mac)


def encode_atheros_payload(csi):
    return _pack_bits((part, 10) for value in csi.transpose(2, 0, 1).ravel() for part in (value.imag, value.real))


def encode_atheros(csi, clock=0, order="<", mhz=2437, mac=MAC):
    """`csi` has the shape (streams, antennas, tones), or is None for a record without CSI."""
    tx, rx, tones = (0, 0, 0) if csi is None else csi.shape
    payload, frame = b"" if csi is None else encode_atheros_payload(csi), encode_wifi_frame(mac)
    header = struct.pack(order + "QHH4x3B4BH", clock, len(payload), mhz, tones, rx, tx, 45, 40, 40, 40, len(frame))
    return struct.pack(order + "H", len(header + payload + frame)) + header + payload + frame


def encode_feitcsi_header(csi, clock, he, mac=MAC):
    tx, rx, tones = csi.shape
    header = bytearray(272)
    struct.pack_into("<I", header, 0, 4 * csi.size)
    struct.pack_into("<BB4xI4xII6s", header, 46, rx, tx, tones, 50, 50, _encode_mac(mac))
    struct.pack_into("<II", header, 88, clock, (4 if he else 2) << 8)
    return bytes(header)


def encode_feitcsi(csi, clock=0, he=False, mac=MAC):
    return encode_feitcsi_header(csi, clock, he, mac) + _pack_int16(csi.transpose(1, 0, 2))


def encode_picoscenes(csi, clock=0, device=0x9300, version=2, basic_version=1, selection=0b100100, frame_version=1):
    def encode_segment(name, version, body):
        content = bytes([len(name) + 1]) + name + b"\0" + struct.pack("<H", version) + body
        return struct.pack("<I", len(content)) + content

    tx, rx, tones = csi.shape
    packers = {0x5300: encode_intel_payload, 0x2000: lambda values: _pack_int16(values.transpose(1, 0, 2))}
    payload = packers.get(device, encode_atheros_payload)(csi)
    padding = ("x", "xx") if version == 4 else ("", "")
    body = struct.pack(
        "<H{}xHQQIHBBx{}BhI".format(*padding),
        *(device, 20, 5_200_000_000, 20_000_000, 312_500, tones, tx, rx, selection, 0, len(payload)),
    )
    basic = struct.pack(f"<HQ{17 if basic_version == 3 else 11}xbb3x", device, clock * (device != 0x2000), -95, 45)
    segments = [encode_segment(b"RxSBasic", basic_version, basic), encode_segment(b"ExtraInfo", 1, bytes(20))]
    if device == 0x2000:
        segments.append(
            encode_segment(b"MVMExtra", 1, struct.pack("<H", 272) + encode_feitcsi_header(csi, clock, False))
        )
    segments.append(encode_segment(b"CSI", version, body + payload))
    content = struct.pack("<IHB", 0x20150315, frame_version, len(segments)) + b"".join(segments) + encode_wifi_frame()
    return struct.pack("<I", len(content)) + content


def encode_nexmon(spectrum, sequence=0, core=0, stream=0, chip=0x0065, mac=MAC, rssi=-50, control=0x88, exponent=0):
    """`spectrum` is in FFT order. Without `rssi`, the payload has the old header."""
    chanspec = 42 | {64: 2, 128: 3, 256: 4}[len(spectrum)] << 11
    start = b"\x11" * 4 if rssi is None else struct.pack("<HbB", 0x1111, rssi, control)
    header = start + _encode_mac(mac) + struct.pack("<4H", sequence << 4, core | stream << 3, chanspec, chip)
    if chip not in (0x0003, 0xDEAD, 0x006A):
        return header + _pack_int16(spectrum)
    bits, exponent_bits = (12, 6) if chip == 0x006A else (9, 5)
    fields = []
    for value in spectrum:
        fields.append((exponent, exponent_bits))
        for part in (value.imag, value.real):
            fields += [(abs(part), bits - 1), (part < 0, 1)]
        fields.append((0, 32 - exponent_bits - 2 * bits))
    return header + _pack_bits(fields)


def encode_udp_packet(payload, port=5500, link=14):
    ip = struct.pack(">BxH5xB10x", 0x45, 28 + len(payload), 17)
    return (
        (b"\xff" * 6 + b"NEXMON\x08\0").ljust(link)[:link]
        + ip
        + struct.pack(">4H", port, port, 8 + len(payload), 0)
        + payload
    )


def encode_pcap_header(order="<", nanoseconds=False, link_type=1):
    return struct.pack(order + "IHH8xII", 0xA1B23C4D if nanoseconds else 0xA1B2C3D4, 2, 4, 262144, link_type)


def encode_pcap_record(packet, clock=0, order="<", nanoseconds=False):
    seconds, fraction = divmod(UNIX_US + clock, 10**6)
    return (
        struct.pack(order + "4I", seconds, fraction * (1000 if nanoseconds else 1), len(packet), len(packet)) + packet
    )


def encode_pcap(payloads):
    return encode_pcap_header() + b"".join(
        encode_pcap_record(encode_udp_packet(data), 10_000 * i) for i, data in enumerate(payloads)
    )


def encode_pcapng_block(kind, body, order="<"):
    body += bytes(-len(body) % 4)
    return struct.pack(order + "II", kind, len(body) + 12) + body + struct.pack(order + "I", len(body) + 12)


def encode_pcapng_header(order="<"):
    """With a clock in nanoseconds."""
    options = struct.pack(order + "HH5s3xHHB3x4x", 2, 5, b"wlan0", 9, 1, 9)
    section = encode_pcapng_block(0x0A0D0D0A, struct.pack(order + "IHHq", 0x1A2B3C4D, 1, 0, -1), order)
    return section + encode_pcapng_block(1, struct.pack(order + "H2xI", 1, 262144) + options, order)


def encode_pcapng_record(packet, clock=0, order="<"):
    high, low = divmod((UNIX_US + clock) * 1000, 1 << 32)
    return encode_pcapng_block(6, struct.pack(order + "5I", 0, high, low, len(packet), len(packet)) + packet, order)


def build_esp32_buffer(*fields):
    """Concatenate the spectra `fields` as interleaved imaginary and real parts."""
    spectrum = np.concatenate(fields)
    return np.stack([spectrum.imag, spectrum.real], axis=-1).ravel().astype(int)


def build_lltf(values, secondary=0):
    return build_spectrum(values, make_symmetric_tones(1, 26), 64, fft_order=not secondary)


def encode_esp32_row(buffer, clock=0, layout="esp-csi", mac=MAC, secondary=0, first_word=0, length=None, tail=""):
    length = len(buffer) if length is None else length
    signed = (clock + 2**31) % 2**32 - 2**31
    radio = f"-52,11,1,7,{int(secondary > 0)},1,1,0,0,0,1,-93,0,6,{secondary}"
    array = '"[' + ",".join(map(str, buffer)) + ']"'
    if layout == "tool":
        array = "[" + "".join(f"{value} " for value in buffer) + "]"
        row = f"STA,{mac.upper()},{radio},{clock},0,101,0,0,80.363225,{length},{array}"
    elif layout == "esp-csi":
        row = f"7,{mac},{radio},{signed},0,67,0,{length},{first_word},{array}"
    elif layout == "c5":
        row = f"7,{mac},-52,11,159,14,29,6,{signed},44,0,{length},{first_word},{array}"
    else:
        if layout == "radar-base64":
            array = base64.b64encode(np.array(buffer, np.int8).tobytes()).decode()
        gains = "" if layout == "old-radar" else "30,4,"
        row = f"7,1234,0,unknown,{mac},{radio},{clock},0,67,0,{gains}{length},0,{array}"
    return f"CSI_DATA,{row}{tail}\n".encode()


def encode_ruview(buffer, node=1, antennas=1, rssi=-48):
    header = struct.pack("<IBBHIIbb2x", 0xC5110001, node, antennas, len(buffer) // 2 // antennas, 2437, 9, rssi, -95)
    return header + np.array(buffer, np.int8).tobytes()


def encode_espectre(buffer):
    return struct.pack("<HBBBH", 0x4353, 3, 1, 9, len(buffer) // 2) + np.array(buffer, np.int8).tobytes()


def _generate_legacy_buffer(seed):
    return build_esp32_buffer(build_lltf(generate_csi(52, seed=seed, limit=30)))


def _generate_ht40_buffer(seed):
    wide = build_spectrum(generate_csi(114, seed=seed, limit=30), make_symmetric_tones(2, 58), 128, fft_order=True)
    return build_esp32_buffer(build_lltf(generate_csi(52, seed=seed, limit=30), secondary=2), wide)


def _generate_nexmon_packet(seed, **options):
    return encode_udp_packet(encode_nexmon(generate_csi(256, seed=seed), sequence=seed % 4096, **options))


# By format name: the file header, and a function that encodes one record from a seed and a timestamp.
FILES = {
    "esp32-csi-tool": (b"", lambda seed, clock: encode_esp32_row(_generate_legacy_buffer(seed), clock, "tool")),
    "esp-csi": (b"", lambda seed, clock: encode_esp32_row(_generate_ht40_buffer(seed), clock, secondary=2)),
    "intel5300": (b"", lambda seed, clock: encode_intel(generate_csi(2, 3, 30, seed=seed), clock, (1, 2, 0))),
    "atheros": (b"", lambda seed, clock: encode_atheros(generate_csi(2, 3, 56, seed=seed), clock)),
    "feitcsi": (b"", lambda seed, clock: encode_feitcsi(generate_csi(1, 2, 114, seed=seed), clock)),
    "picoscenes": (b"", lambda seed, clock: encode_picoscenes(generate_csi(1, 3, 56, seed=seed), clock)),
    "nexmon": (encode_pcap_header(), lambda seed, clock: encode_pcap_record(_generate_nexmon_packet(seed), clock)),
    "nexmon-floats": (
        encode_pcap_header(),
        lambda seed, clock: encode_pcap_record(_generate_nexmon_packet(seed, chip=0x006A), clock),
    ),
    "nexmon-pcapng": (
        encode_pcapng_header(),
        lambda seed, clock: encode_pcapng_record(_generate_nexmon_packet(seed), clock),
    ),
}


def generate_capture(name, record_count):
    """Return the file header of format `name`, and `record_count` records 10 ms apart."""
    header, encode_record = FILES[name]
    return header, [encode_record(index, 10_000 * index) for index in range(record_count)]
