"""An MP4's H.264 as Apple's players read it: by the header, whatever the frames say of themselves."""

import av

_PARAMETER_SETS = 7, 8


def frames_by_header_alone(path):
    """How many frames decode. Fails if they are not the pictures that a lenient player shows."""
    with av.open(str(path)) as container:
        header = container.streams.video[0].codec_context.extradata
        packets = [list(_units(bytes(packet))) for packet in container.demux(video=0) if packet.size]
    for units in packets:
        assert all(unit[4:] in header for unit in units if _is_parameter_set(unit)), "another stream's header"
    bare = [[unit for unit in units if not _is_parameter_set(unit)] for units in packets]
    strict = _pictures(header, bare)
    assert len(strict) == len(packets) and strict == _pictures(header, packets)
    return len(strict)


def _units(sample):
    while sample:
        end = 4 + int.from_bytes(sample[:4])
        yield sample[:end]
        sample = sample[end:]


def _is_parameter_set(unit):
    return unit[4] & 31 in _PARAMETER_SETS


def _pictures(header, packets):
    decoder = av.CodecContext.create("h264", "r")
    decoder.extradata = header
    packets = [*(av.Packet(b"".join(units)) for units in packets), None]
    return [hash(frame.to_ndarray().tobytes()) for packet in packets for frame in decoder.decode(packet)]
