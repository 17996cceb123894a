// Reads the data of one input, which data/pool.hpp describes, into plain lists and objects.
async function unpack(base64) {
  const binary = atob(base64);
  const bytes = new Uint8Array(binary.length);
  for (let index = 0; index < binary.length; index++) bytes[index] = binary.charCodeAt(index);
  const entries = await new Response(
    new Response(bytes).body.pipeThrough(new DecompressionStream("deflate")),
  ).json();

  const linked = (value) => (typeof value === "string" ? entries[Number(value)] : value);
  entries.forEach((entry, index) => {
    if (typeof entry === "string") return;
    if (Array.isArray(entry)) {
      entries[index] = entry.map(linked);
      return;
    }
    for (const name in entry) entry[name] = linked(entry[name]);
    Object.assign(entry, entry["..."]);
  });
  return entries.at(-1)[0];
}
