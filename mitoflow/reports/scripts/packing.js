// The other half of packing.py.
const TYPES = { uint8: Uint8Array, int16: Int16Array, int32: Int32Array };

export async function unpack({ type, data }) {
  const text = atob(data);
  const bytes = new Uint8Array(text.length);
  for (let place = 0; place < text.length; place++) bytes[place] = text.charCodeAt(place);
  const inflater = new DecompressionStream("deflate");
  const writer = inflater.writable.getWriter();
  writer.write(bytes);
  writer.close();
  return new TYPES[type](await new Response(inflater.readable).arrayBuffer());
}
