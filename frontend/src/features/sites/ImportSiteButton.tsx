import { FileArchive } from "lucide-react";
import { useState } from "react";
import { useNavigate } from "react-router";
import { client, toMultipartBody, unwrapResponse } from "../../api/client";
import { useOrganisationPath } from "../../shell/context";
import { ButtonLink, Dialog, FormButton, Input, Select, type FormValues } from "../../ui";
import { BuildingOptions } from "./fields";

export function ImportSiteButton() {
  const path = useOrganisationPath();
  const navigate = useNavigate();
  const [importResult, setImportResult] = useState<{ setupPath: string; notices: string[] }>();
  const handleUpload = async ({ data }: FormValues) => {
    const { site, notices } = await unwrapResponse(
      client.POST("/api/v1/organisations/{organisation}/site-imports/", { ...path, body: toMultipartBody(data) }),
    );
    const setupPath = `/sites/${site}/setup`;
    if (notices.length) setImportResult({ setupPath, notices });
    else await navigate(setupPath);
  };
  return (
    <>
      <FormButton
        label="Import site"
        button={{ icon: FileArchive }}
        title="Import a site"
        submitLabel="Import"
        onSubmit={handleUpload}
      >
        <Input
          label="Zipped site folder"
          name="file"
          type="file"
          accept=".zip"
          hint="With site.json, labels.csv and recordings, as Export writes it."
          required
        />
        <Select label="Building" name="building">
          <option value="">A new building, named after the site</option>
          <BuildingOptions />
        </Select>
      </FormButton>
      {importResult && (
        <Dialog title="The site is imported" onClose={() => setImportResult(undefined)}>
          <ul className="stack tight">
            {importResult.notices.map((notice) => (
              <li key={notice}>{notice}</li>
            ))}
          </ul>
          <ButtonLink variant="primary" to={importResult.setupPath}>
            Open the site
          </ButtonLink>
        </Dialog>
      )}
    </>
  );
}
