// A typedoc plugin. It titles the manual's pages by their first heading, and orders them as the README's table does.
import { readFileSync } from "node:fs"
import { Converter } from "typedoc"

/** @param {import("typedoc").Application} app */
export function load(app) {
  app.converter.on(
    Converter.EVENT_RESOLVE_END,
    ({ project }) => {
      const rows = readFileSync(app.options.getValue("readme"), "utf8").match(/^\|.*/gm) ?? []
      const table = rows.join("\n")
      const rank = ({ name }) => (table.includes(`docs/${name}.md`) ? table.indexOf(`docs/${name}.md`) : table.length)
      const pages = project.documents.toSorted((a, b) => rank(a) - rank(b))
      for (const page of pages) page.name = /^# (.*)/.exec(readFileSync(`docs/${page.name}.md`, "utf8"))[1]

      project.documents = pages
      project.childrenIncludingDocuments = [...pages, ...project.children]
      for (const group of project.groups ?? []) if (group.title === "Documents") group.children = pages
    },
    // After typedoc's own sorting.
    -1000,
  )
}
