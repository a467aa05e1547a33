import { unwrapResponse, type Schemas } from "../../api/client";
import { getErrorMessage, hasStatus } from "../../api/errors";
import { showToast } from "../../ui";
import type { Connection } from "./connection";

export type Label = Schemas["NewLabelRequest"] & { start: number; end: number };

/** A label, or the time at which its session was finished. */
export type OutboxEntry = { session: string } & ({ label: Label } | { end: number });

const MAX_BATCH_ENTRIES = 500;
const RETRY_INTERVAL_MS = 2000;

/** Whether a retry cannot succeed. A 401 is retried, because scanning the QR code again replaces the token. */
const isPermanentError = (error: unknown) => hasStatus(error, 400, 404, 409);

/** Queue of entries that the server has not acknowledged. It persists in localStorage across outages and reloads. */
export class Outbox {
  entries: OutboxEntry[] = [];
  private readonly storageKey: string;
  private isSending = false;
  private onChange = () => {};

  constructor(
    private readonly connection: Connection,
    private readonly onSent: () => Promise<unknown>,
  ) {
    this.storageKey = `outbox ${connection.site}`;
    this.entries = this.loadEntries();
  }

  subscribe = (onChange: () => void) => {
    this.onChange = onChange;
    const timer = setInterval(() => this.flush(), RETRY_INTERVAL_MS);
    this.flush();
    return () => clearInterval(timer);
  };

  add(entry: OutboxEntry) {
    this.saveEntries([...this.loadEntries(), entry]);
    this.flush();
  }

  // Reloaded before every change, because scanning the QR code again opens a second tab with the same storage.
  private loadEntries = (): OutboxEntry[] => JSON.parse(localStorage.getItem(this.storageKey) ?? "[]");

  private saveEntries(entries: OutboxEntry[]) {
    localStorage.setItem(this.storageKey, JSON.stringify(entries));
    this.entries = entries;
    this.onChange();
  }

  private async flush() {
    const [firstEntry] = this.entries;
    if (this.isSending || !firstEntry) return;
    const batch = this.entries.filter(({ session }) => session === firstEntry.session).slice(0, MAX_BATCH_ENTRIES);
    this.isSending = true;
    try {
      await this.sendBatch(firstEntry.session, batch);
      await this.onSent();
    } catch (error) {
      if (!isPermanentError(error)) return;
      showToast(`The last taps were not saved. ${getErrorMessage(error)}`, "bad");
    } finally {
      this.isSending = false;
    }
    const sentKeys = new Set(batch.map((entry) => JSON.stringify(entry)));
    this.saveEntries(this.loadEntries().filter((entry) => !sentKeys.has(JSON.stringify(entry))));
    this.flush();
  }

  private async sendBatch(session: string, entries: OutboxEntry[]) {
    const { client, site } = this.connection;
    const labels = entries.flatMap((entry) => ("label" in entry ? entry.label : []));
    if (labels.length) {
      const request = { params: { path: { site, session } }, body: { labels } };
      const { results } = await unwrapResponse(
        client.POST("/api/v1/sites/{site}/label-sessions/{session}/labels/", request),
      );
      const rejected = results.find(({ status }) => status === "rejected");
      if (rejected) showToast(`A label was not saved. ${rejected.detail}`, "bad");
    }
    const finishEntry = entries.find((entry) => "end" in entry);
    if (finishEntry) {
      const request = { params: { path: { site, id: session } }, body: { end: finishEntry.end } };
      await client.POST("/api/v1/sites/{site}/label-sessions/{id}/finish/", request);
    }
  }
}
