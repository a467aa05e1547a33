/**
 * Performs a full page load of `url`. The promise never settles, so queries for deleted resources are not refetched.
 */
export function replaceLocation(url: string): Promise<never> {
  location.replace(url);
  return new Promise(() => {});
}
