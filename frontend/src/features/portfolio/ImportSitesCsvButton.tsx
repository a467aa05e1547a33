import { Upload } from "lucide-react";
import { client, toMultipartBody, unwrapResponse } from "../../api/client";
import { useOrganisationPath } from "../../shell/context";
import { formatCount, FormButton, Input, showToast, type FormValues } from "../../ui";
import { TimeZoneSelect } from "../sites/fields";

const EXAMPLE_CSV = `building,site,timezone,address
Harbour House,Floor 1,Europe/London,4 Quay Street
Harbour House,Floor 2,Europe/London,4 Quay Street`;

export function ImportSitesCsvButton() {
  const path = useOrganisationPath();
  const handleSubmit = async ({ data }: FormValues) => {
    const { sites, buildings, skipped } = await unwrapResponse(
      client.POST("/api/v1/organisations/{organisation}/portfolio/sites/", { ...path, body: toMultipartBody(data) }),
    );
    const skippedMessage = skipped ? ` ${formatCount(skipped, "site was", "sites were")} there already.` : "";
    showToast(
      `Created ${formatCount(sites, "site")}${buildings ? ` and ${formatCount(buildings, "building")}` : ""}.${skippedMessage}`,
    );
  };
  return (
    <FormButton
      label="Import CSV"
      button={{ icon: Upload }}
      title="Create sites from a CSV"
      submitLabel="Create sites"
      onSubmit={handleSubmit}
    >
      <p>
        One row for each site, with the columns <code>building</code> and <code>site</code>, as in{" "}
        <a download="sites.csv" href={`data:text/csv,${encodeURIComponent(EXAMPLE_CSV)}`}>
          this example
        </a>
        . Sites that exist are skipped, and a faulty row creates nothing. Rows with no time zone get the one below.
      </p>
      <Input label="CSV file" name="file" type="file" accept=".csv,.tsv,.txt,text/csv" required />
      <TimeZoneSelect />
    </FormButton>
  );
}
