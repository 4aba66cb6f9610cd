// An activity as it is stored, by the control plane and by an agent at a pause.
import * as v from "valibot";
import { ACTIVITY_STATES, type Activity } from "./activity.js";

export const StoredActivity: v.GenericSchema<unknown, Activity> = v.object({
  state: v.picklist(ACTIVITY_STATES),
  kind: v.string(),
  message: v.string(),
  app: v.string(),
  terminal: v.string(),
  since: v.pipe(v.number(), v.safeInteger(), v.minValue(0)),
  noticeId: v.string(),
});
