import { readFileSync } from "node:fs"
import MarkdownIt from "markdown-it"

/** Parsed Markdown, and the file that it came from. */
export interface Page {
  readonly path: string
  readonly tokens: ReturnType<MarkdownIt["parse"]>
}

const markdown = new MarkdownIt({ html: true })

export const parsePage = (path: string, text: string): Page => ({ path, tokens: markdown.parse(text, {}) })

export const readPage = (path: string): Page => parsePage(path, readFileSync(path, "utf8"))
