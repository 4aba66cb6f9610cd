// gRPC reflection over the methods that the control plane serves. It needs a token.
import { type DescFile, type MessageInitShape, toBinary } from "@bufbuild/protobuf";
import { FileDescriptorProtoSchema } from "@bufbuild/protobuf/wkt";
import { Code } from "@connectrpc/connect";
import type { Router } from "#lib/rpc/node/router.js";
import {
  ServerReflection,
  type ServerReflectionRequest,
  type ServerReflectionResponseSchema,
} from "#proto/grpc/reflection/v1/reflection_pb.js";
import { ServerReflection as AlphaReflection } from "#proto/grpc/reflection/v1alpha/reflection_pb.js";
import { file_netclode_v1_error } from "#proto/netclode/v1/error_pb.js";
import { SignOnService } from "#proto/netclode/v1/sign_on_pb.js";
import type { Call } from "./call-guard.js";

type Answer = MessageInitShape<typeof ServerReflectionResponseSchema>["messageResponse"];

/** Add it after the services that it should describe. */
export function addReflection(router: Router<Call>): void {
  const services = [...new Set(router.methods.map(({ parent }) => parent)), SignOnService];
  const names = services.map(({ typeName }) => typeName).sort();
  const files = [file_netclode_v1_error, ...services.map(({ file }) => file)].flatMap(withImports);
  for (const { method } of [ServerReflection, AlphaReflection]) {
    router.stream(method.serverReflectionInfo, async (stream) => {
      for await (const request of stream) {
        await stream.write({
          validHost: request.host,
          originalRequest: request,
          messageResponse: answer(request, names, files),
        });
      }
    });
  }
}

function answer({ messageRequest: question }: ServerReflectionRequest, services: string[], files: DescFile[]): Answer {
  if (question.case === "listServices")
    return { case: "listServicesResponse", value: { service: services.map((name) => ({ name })) } };
  const wanted = question.value ?? "";
  // A method, a field or a nested type is found through the top-level name that it is under.
  const holds = ({ services, messages, enums }: DescFile): boolean =>
    [...services, ...messages, ...enums].some(({ typeName }) => `${wanted}.`.startsWith(`${typeName}.`));
  const isNamed = ({ proto }: DescFile): boolean => proto.name === wanted;
  const file = files.find(question.case === "fileByFilename" ? isNamed : holds);
  if (!file)
    return {
      case: "errorResponse",
      value: { errorCode: Code.NotFound, errorMessage: "There is no such file or symbol." },
    };
  const protos = new Set(withImports(file).map(({ proto }) => proto));
  const fileDescriptorProto = [...protos].map((proto) => toBinary(FileDescriptorProtoSchema, proto));
  return { case: "fileDescriptorResponse", value: { fileDescriptorProto } };
}

function withImports(file: DescFile): DescFile[] {
  return [file, ...file.dependencies.flatMap(withImports)];
}
