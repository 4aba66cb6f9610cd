// Writes a time as the page's lists show it.

/** Such as "Mar 4, 9:30 AM", in the browser's language and zone. */
export function shortTime(isoTime: string): string {
  return new Date(isoTime).toLocaleString(undefined, {
    month: "short",
    day: "numeric",
    hour: "numeric",
    minute: "2-digit",
  });
}
