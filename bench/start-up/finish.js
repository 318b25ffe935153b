/** Prints the time since the process began, the answer, and every file of code that was loaded. */
export async function finish(answer) {
  const wallMs = performance.now()
  const { user, system } = process.cpuUsage()

  // A debugger is told of each script that is already loaded, whether by import or by require.
  const session = new (await import("node:inspector")).Session()
  const urls = []
  session.connect()
  session.on("Debugger.scriptParsed", ({ params }) => urls.push(params.url))
  session.post("Debugger.enable")
  session.disconnect()
  const files = urls.filter((url) => url.startsWith("file:"))
  console.log(JSON.stringify({ wallMs, cpuMs: (user + system) / 1000, answer, files }))
}
