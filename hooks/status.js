// The status area. The client marks a pinned status with a warning sign, so calm figures go in the status line.

let calm, pinned
let hasLine = false // only a terminal draws one

export function show($, { text, alarming }) {
  const [wasCalm, wasPinned] = [calm, pinned]
  ;[calm, pinned] = alarming || !hasLine ? [undefined, text] : [text, undefined]
  if (pinned !== wasPinned) $.ui.status(pinned)
  if (calm !== wasCalm) $.ui.invalidate('ui.render')
}

export function draw($, e, next) {
  hasLine = true
  const own = e.props.text
  if (!calm || own?.includes('pacer: ')) return next(e) // the person's line has `pacer statusline` in it
  return next({ ...e, props: { ...e.props, text: `${own ? `${own}\n` : ''}pacer: ${calm}` } })
}
