// The number on the installed app's icon. The page and the service worker both set it.

/** Zero removes the badge. Many browsers have no badges, and iOS shows one only once notifications are allowed. */
export async function setBadge(count: number): Promise<void> {
  await navigator.setAppBadge?.(count).catch(() => {});
}
