"""Files as instruments write them, where no library does."""

import json
import struct

import numpy as np
import tifffile
from pylibCZIrw import czi

STACK = np.random.default_rng(0).integers(1, 60000, (2, 3, 2, 40, 50), np.uint16)  # TZCYX
PLANES = STACK.reshape(-1, 40, 50)


def ome_xml(images, uuid="own"):
    """Each image is its sizes, such as {"C": 2}, and what its Pixels element holds."""
    described = "".join(
        f'<Image ID="Image:{number}"><Pixels DimensionOrder="XYZCT" Type="uint16" SizeX="50" '
        + " ".join(f'Size{axis}="{sizes.get(axis, 1)}"' for axis in "ZCT")
        + f' SizeY="40">{inner}</Pixels></Image>'
        for number, (sizes, inner) in enumerate(images)
    )
    schema = "http://www.openmicroscopy.org/Schemas/OME/2016-06"
    return f'<?xml version="1.0"?><OME xmlns="{schema}" UUID="urn:uuid:{uuid}">{described}</OME>'


def ome_set(folder, axis, planes, companion=False):
    """A file for each plane along Z, C or T, or for each position (P)."""
    paths = [folder / f"set_{number}.ome.tif" for number in range(len(planes))]
    listed = [
        f'<TiffData First{axis}="{number}" IFD="0" PlaneCount="1">'
        f'<UUID FileName="{path.name}">urn:uuid:{number}</UUID></TiffData>'
        for number, path in enumerate(paths)
    ]
    images = [({}, x) for x in listed] if axis == "P" else [({axis: len(paths)}, "".join(listed))]
    if companion:
        (folder / "set.companion.ome").write_text(ome_xml(images))
    for number, (path, plane) in enumerate(zip(paths, planes, strict=True)):
        xml = ome_xml([] if companion else images, number)
        if companion:
            xml = xml.replace("</OME>", '<BinaryOnly MetadataFile="set.companion.ome"/></OME>')
        tifffile.imwrite(path, plane, description=xml, metadata=None)
    return paths


def micro_manager_stack(path, planes, **summary):
    """`planes` maps (channel, slice, frame, position) to the pixels and the note on them."""
    head = json.dumps({"MicroManagerVersion": "2.0.3", **summary}).encode().ljust(400)
    content, index = bytearray(40) + head, b""
    for left, (place, (pixels, note)) in zip(
        range(len(planes), 0, -1), planes.items(), strict=True
    ):
        start, text = len(content), json.dumps(note).encode().ljust(199) + b"\0"
        data = start + 2 + 9 * 12 + 4
        end = data + pixels.nbytes
        tags = {256: 50, 257: 40, 258: 16, 259: 1, 262: 1, 273: data, 278: 40, 279: pixels.nbytes}
        content += struct.pack("<H", 9)
        content += b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
        content += struct.pack("<HHIII", 51123, 2, 200, end, end + 200 if left > 1 else 0)
        content += pixels.tobytes() + text
        index += struct.pack("<5I", *place, start)
    marks = 54773648, len(content), 483765892, 0, 0, 0, 2355492, len(head)
    content[:40] = b"II*\0" + struct.pack("<9I", 40 + len(head), *marks)
    path.write_bytes(content + struct.pack("<II", 3453623, len(planes)) + index)
    return path


def metaseries(path, planes, properties):
    with tifffile.TiffWriter(path) as file:
        for plane, stated in zip(planes, properties, strict=True):
            kinds = {str: "string", float: "float"}
            listed = "".join(
                f'<prop id="{key}" type="{kinds[type(value)]}" value="{value}"/>'
                for key, value in stated.items()
            )
            xml = f"<MetaData><PlaneInfo>{listed}</PlaneInfo></MetaData>"
            file.write(plane, description=xml, software="MetaSeries", metadata=None)
    return path


def stk(path, planes, z_step):
    """The planes are a minute apart."""
    each = [[z_step, 1, 2460000, 60_000 * n, 2460000, 0] for n in range(len(planes))]
    tags = [
        (33628, "I", 2, (0, 0), True),
        (33629, "I", 6 * len(planes), np.ravel(each).tolist(), True),
    ]
    description = "Exposure: 5 ms\r\nIllumination: DAPI\r\n"
    tifffile.imwrite(path, planes[0], description=description, extratags=tags, metadata=None)
    with tifffile.TiffFile(path) as file:
        counts = {file.pages[0].tags[33629].offset: len(planes)}
    content = bytearray(path.read_bytes() + planes[1:].tobytes())
    for offset, count in counts.items():  # MetaMorph counts planes there, not values
        content[offset + 2 : offset + 8] = struct.pack("<HI", 5, count)
    path.write_bytes(content)
    return path


def lsm(path, stack, metres):
    """(Z, C, Y, X). Each plane is followed by its thumbnail."""
    info = np.zeros((), tifffile.TIFF.CZ_LSMINFO)
    info["MagicNumber"], info["StructureSize"], info["VoxelSizeX"] = 0x0400494C, info.nbytes, metres
    for axis, size in zip(("Z", "Channels", "Y", "X", "Time"), (*stack.shape, 1), strict=True):
        info[f"Dimension{axis}"] = size
    planar = {"planarconfig": "separate", "photometric": "minisblack", "metadata": None}
    with tifffile.TiffWriter(path) as file:
        for plane in stack:
            file.write(plane, extratags=[(34412, "B", info.nbytes, info.tobytes(), True)], **planar)
            file.write(np.zeros((3, 8, 10), np.uint8), subfiletype=1, **planar)
    return path


def lif(path, series, corners=(), turned=""):
    """`series` maps each name to (Y, X), or to a mosaic (M, Y, X) with tiles at `corners`."""
    tiles = "".join(f'<Tile PosX="{x}e-6" PosY="{y}e-6"/>' for y, x in corners)
    scan = f'<Attachment Name="TileScanInfo" {turned}>{tiles}</Attachment>'
    elements, blocks = "", b""
    for number, (name, pixels) in enumerate(series.items()):
        axes = zip((1, 2, 10), pixels.shape[::-1], pixels.strides[::-1], strict=False)
        dimensions = "".join(
            f'<DimensionDescription DimID="{axis}" NumberOfElements="{size}" Origin="0" '
            f'Length="{size - 1}e-6" Unit="m" BitInc="0" BytesInc="{stride}"/>'
            for axis, size, stride in axes
        )
        elements += (
            f'<Element Name="{name}"><Data><Image><ImageDescription><Channels><ChannelDescription '
            'DataType="0" ChannelTag="0" Resolution="16" Min="0" Max="65535" LUTName="Gray" '
            'NameOfMeasuredQuantity="" Unit="" IsLUTInverted="0" '
            f'BytesInc="0" BitInc="0"/></Channels><Dimensions>{dimensions}</Dimensions>'
            f'</ImageDescription>{scan}</Image></Data><Memory Size="{pixels.nbytes}" '
            f'MemoryBlockID="B{number}"/></Element>'
        )
        blocks += struct.pack("<IIBQBI", 0x70, 18, 0x2A, pixels.nbytes, 0x2A, 2)
        blocks += f"B{number}".encode("utf-16-le") + pixels.tobytes()
    xml = (
        '<LMSDataContainerHeader Version="2"><Element Name="project">'
        f"<Children>{elements}</Children></Element></LMSDataContainerHeader>"
    )
    head = struct.pack("<IIBI", 0x70, 2 * len(xml) + 5, 0x2A, len(xml))
    path.write_bytes(head + xml.encode("utf-16-le") + blocks)
    return path


def zstd_czi(path, stack, stamps=(), compression="zstd1:"):
    """(T, Z, C, Y, X) in two scenes, the second upside down; with ZEN's attachment of times."""
    with czi.create_czi(str(path), compression_options=compression) as file:
        for place in np.ndindex(stack.shape[:3]):
            plane = dict(zip("TZC", place, strict=True))
            file.write(stack[place], (0, 0), plane, scene=0)
            file.write(stack[place][::-1], (90_000, 0), plane, scene=1)
        file.write_metadata(channel_names={0: "GFP", 1: "DAPI"}, scale_x=5e-7, scale_y=5e-7)
    content = bytearray(path.read_bytes())
    data = struct.pack(f"<ii{len(stamps)}d", 8 + 8 * len(stamps), len(stamps), *stamps)
    entry = struct.pack("<2s10xq20x8s80s", b"A1", len(content), b"CZTIMS", b"TimeStamps")
    for name, count, body in (
        (b"ZISRAWATTACH", len(data), (bytes(12) + entry).ljust(252, b"\0") + data),
        (b"ZISRAWATTDIR", 1, bytes(252) + entry),
    ):
        content[104:112] = struct.pack("<q", len(content))
        content += struct.pack("<16sqqi", name, len(body) + 4, len(body) + 4, count) + body
    path.write_bytes(content)
    return path


def deltavision(path, stack):
    """(T, Z, C, Y, X), of 0.2 µm, at 435 and 525 nm."""
    times, depth, channels, height, width = stack.shape
    header = bytearray(1024)
    struct.pack_into("<4i", header, 0, width, height, times * depth * channels, 6)
    struct.pack_into("<3f", header, 40, 0.2, 0.2, 1)
    header[96:98] = b"\xa0\xc0"
    struct.pack_into("<2h", header, 180, times, 1)
    struct.pack_into("<3h", header, 196, channels, 435, 525)
    path.write_bytes(header + stack.tobytes())
    return path
