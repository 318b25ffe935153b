import { existsSync } from "node:fs"
import { dirname, join } from "node:path"
import Slugger from "github-slugger"
import { type Page, readPage } from "./page.ts"

export interface Link {
  readonly from: string
  readonly line: number
  readonly href: string
}

/** A page's relative links and images. */
export function linksIn({ path, tokens }: Page): Link[] {
  let line = 0
  return tokens.flatMap(({ map, children }) => {
    // A table's cell has no position, so its row's stands.
    line = map ? map[0] + 1 : line
    return (children ?? []).flatMap((child) => {
      const href = child.attrGet("href") ?? child.attrGet("src")
      return href === null || /^[a-z]+:/.test(href) ? [] : { from: path, line, href: decodeURI(href) }
    })
  })
}

export function linkProblems(links: readonly Link[]): string[] {
  return links.flatMap(({ from, line, href }) => {
    const [file, anchor] = href.split("#")
    const target = file ? join(dirname(from), file) : from
    const at = `${from}:${line}: ${href}:`
    if (target.startsWith("..")) return `${at} it leaves the repository`
    if (!existsSync(target)) return `${at} no such file`
    if (anchor && target.endsWith(".md") && !anchorsIn(readPage(target)).includes(anchor))
      return `${at} no such heading`
    return []
  })
}

/** The anchors that GitHub gives a page's headings. */
function anchorsIn({ tokens }: Page): string[] {
  const slugger = new Slugger()
  return tokens
    .filter((_, index) => tokens[index - 1]?.type === "heading_open")
    .map(({ children }) => slugger.slug((children ?? []).map(({ content }) => content).join("")))
}
